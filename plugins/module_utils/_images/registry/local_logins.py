"""The logins that belong to whoever runs the task, not to a cluster: a Docker configuration's, and ECR's."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from ..._base.errors import Failure, InvalidInput
from ..concurrency import Once
from .credentials import Credential, credentials_for
from .docker_config import DockerConfig, default_path, read_docker_config
from .ecr import ecr_login, ecr_region

# A login is reused for this many seconds. The shortest-lived logins of credential helpers last an hour.
_REUSE = 1800


class LocalLogins:
    def __init__(self, docker_config: DockerConfig | None, aws: Mapping[str, Any]) -> None:
        """If `docker_config` is None, the user's own Docker configuration is used, if there is one."""
        # A source of logins that does not work is not a failure, because the image may not need it.
        self.problems: list[str] = []
        self._config = docker_config or self._default_config()
        self._aws = aws
        self._obtained: Once[tuple[float, Credential | None]] = Once()

    def credentials(self, host: str, path: str) -> list[Credential]:
        found = [self._obtain(("helper", host), lambda: self._config.ask_helper(host))]
        found += credentials_for(f"{host}/{path}", self._config.logins)
        if region := ecr_region(host):
            found.append(self._obtain(("ecr", region), lambda: ecr_login(region, self._aws)))
        return [credential for credential in found if credential]

    def _obtain(self, key: tuple[str, str], ask: Callable[[], Credential | None]) -> Credential | None:
        def attempt() -> tuple[float, Credential | None]:
            try:
                return time.monotonic(), ask()
            except Failure as failure:
                self.problems.append(str(failure))
                return time.monotonic(), None

        return self._obtained.get(key, attempt, usable=lambda known: time.monotonic() - known[0] < _REUSE)[1]

    def _default_config(self) -> DockerConfig:
        path = default_path()
        try:
            return read_docker_config(path) if os.path.exists(path) else DockerConfig()
        except InvalidInput as error:
            self.problems.append(str(error))
            return DockerConfig()
