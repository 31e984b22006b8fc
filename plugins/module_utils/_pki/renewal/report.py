"""What one round of renewal leaves for the next, and for `status`. It lasts until the next boot."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field

from ..._base import codec
from ..._host import files
from ..._host.files import File
from .config import NAME

PATH = f"/run/{NAME}/report.json"


@dataclass
class Report:
    # This maps a certificate's name to that of its CertificateSigningRequest.
    requests: dict[str, str] = field(default_factory=dict)
    # Each problem is under the path of a file that a playbook rewrites when it mends the problem.
    problems: dict[str, str] = field(default_factory=dict)


def load() -> Report:
    return codec.loads(Report, files.read(PATH) or "{}")


def save(report: Report) -> None:
    files.store(File(PATH, codec.dumps(report)))


def problems() -> list[str]:
    """Returns the problems of the last round that have not been mended since."""
    return sorted({text for path, text in load().problems.items() if not _is_newer(path)})


def _is_newer(path: str) -> bool:
    with suppress(FileNotFoundError):
        return os.path.getmtime(path) > os.path.getmtime(PATH)
    return False
