"""Reads the Secret that holds a store's keys. The cluster is contacted only if one is asked for."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Mapping
from typing import Any

from ..._base.errors import Failure, InvalidInput
from ..._base.libraries import require
from ..._k8s.kinds import NAMESPACE_NAME, OBJECT_NAME
from .api import Api, ApiError
from .connection import connect

_SECRET = re.compile(f"(?:({NAMESPACE_NAME.pattern})/)?({OBJECT_NAME.pattern})")


def secret_reader(params: Mapping[str, Any], api: Api | None = None) -> Callable[[str], dict[str, str]]:
    """Returns a function that reads a Secret by `namespace/name`, or by a name in the context's namespace.

    Without `api` it connects by the Kubernetes options in `params`.
    """

    def read(reference: str) -> dict[str, str]:
        parsed = _SECRET.fullmatch(reference)
        if not parsed:
            raise InvalidInput(f"storage.s3.secret_name: {reference!r} is not a Secret's name or namespace/name")
        cluster = api or _connected(params)
        namespace, name = parsed[1] or cluster.default_namespace, parsed[2]
        try:
            data = cluster.get(f"/api/v1/namespaces/{namespace}/secrets/{name}").get("data") or {}
        except ApiError as error:
            raise Failure(f"storage.s3.secret_name: cannot read the Secret {namespace}/{name}: {error}") from error
        return {key: base64.b64decode(value or "").decode(errors="replace") for key, value in data.items()}

    return read


def _connected(params: Mapping[str, Any]) -> Api:
    require("urllib3", "kubernetes")
    return Api(connect(params))
