"""Registry logins from a cluster's Secrets, each read once and only when it is needed."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from functools import partial
from urllib.parse import quote

from ..concurrency import Once
from ..registry.credentials import Login, parse_docker_config
from .api import Api, ApiError
from .workloads import SecretHolder


class PullSecrets:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._logins: Once[list[Login]] = Once()
        # As in the kubelet, an unreadable Secret is not a failure, because the image may not need it.
        self.problems: list[str] = []

    def logins(self, holders: Iterable[SecretHolder]) -> list[Login]:
        return [login for holder in holders for login in self._logins.get(holder, partial(self._read, holder))]

    def _read(self, holder: SecretHolder) -> list[Login]:
        namespace, resource, name = holder
        try:
            item = self._api.get(f"/api/v1/namespaces/{namespace}/{resource}/{quote(name, safe='')}")
            if resource == "serviceaccounts":
                names = filter(None, (secret.get("name") for secret in item.get("imagePullSecrets") or ()))
                return self.logins(SecretHolder(namespace, "secrets", secret) for secret in names)
            data = item.get("data") or {}
            return parse_docker_config(base64.b64decode(data.get(".dockerconfigjson") or data.get(".dockercfg") or ""))
        except (ApiError, ValueError) as error:
            self.problems.append(f"{resource}/{name} in the namespace {namespace} gave no registry login: {error}")
            return []
