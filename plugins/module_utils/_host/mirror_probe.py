"""Asks a mirror whether it has some files, without downloading them."""

from __future__ import annotations

import http.client
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.error import HTTPError

from .._base import codec
from .artifacts import open_url
from .module_call import ModuleCall

# S3 answers 403 for a missing key to whoever may not list the bucket.
_ABSENT = (403, 404, 410)


@dataclass(frozen=True)
class Probe:
    urls: list[str]
    proxy_environment: dict[str, str] = field(default_factory=dict)


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module choose_versions."""
    probe = codec.loads(Probe, call.params["spec"])
    os.environ.update(probe.proxy_environment)
    return {"changed": False, "held": [holds(url) for url in probe.urls]}


def holds(url: str) -> bool | None:
    """Returns None if the mirror gives no clear answer. The download then reports what is wrong with it."""
    try:
        # This is a GET, because some mirrors answer HEAD wrongly.
        open_url(url).close()
    except HTTPError as error:
        return False if error.code in _ABSENT else None
    except (OSError, http.client.HTTPException):
        return None
    return True
