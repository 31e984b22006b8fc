"""A restore to a registry, from the options to the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..._base.errors import Problems
from ..._base.libraries import require
from ..concurrency import Once, check_jobs, transfers_for
from ..progress import progress_in
from ..registry.credentials import Credential
from ..registry.docker_config import read_docker_config
from ..registry.endpoint import Endpoint
from ..registry.local_logins import LocalLogins
from ..registry.session import Session
from ..registry.settings import parse_address, parse_registries
from ..registry.timeouts import Timeouts
from ..registry.transport import Transport
from .naming import place
from .outcome import FAILED, describe, result
from .push import Push
from .source import open_source
from .target import Target


def restore_to_registry(
    params: Mapping[str, Any], check_mode: bool, warn: Callable[[str], None], timeouts: Timeouts | None = None
) -> dict[str, Any]:
    require("urllib3")
    problems, jobs = Problems(), params["max_concurrent_jobs"]
    with problems.about():
        check_jobs(jobs)
    with problems.about("registry"):
        address = parse_address(params["registry"] or "")
    with problems.about():
        registries = parse_registries(params["registries"] or ())
    with problems.about("docker_config"):
        docker_config = read_docker_config(params["docker_config"]) if params["docker_config"] else None
    with problems.about():
        source = open_source(params)
    problems.raise_if_any()

    record = source.record(params["export"], params["name"], warn)
    images = place(record.images, address, params["layout"], warn)
    transport = Transport(registries, timeouts or Timeouts(), jobs + transfers_for(jobs))
    endpoint = Endpoint(registries.url(address), registries.settings(address.host), transport)
    local_logins = LocalLogins(docker_config, params["aws"] or {})
    target_at = _targets(endpoint, local_logins)
    if images:
        target_at(images[0].target.path).ping()
    push = Push(source, target_at, jobs, check_mode, warn)
    with progress_in(params["progress_file"], lambda: push.describe(len(images))):
        outcomes = push.run(images)
    if any(outcome.state == FAILED for outcome in outcomes):
        for problem in local_logins.problems:
            warn(problem)
    return result(describe(record), outcomes, push.bytes_transferred)


def _targets(endpoint: Endpoint, local_logins: LocalLogins) -> Callable[[str], Target]:
    registry = endpoint.registry
    targets: Once[Target] = Once()

    def target(path: str) -> Target:
        def credentials() -> list[Credential]:
            return [registry.credential] if registry.credential else local_logins.credentials(registry.host, path)

        return Target(Session(endpoint, f"repository:{path}:pull,push", credentials), path)

    return lambda path: targets.get(path, lambda: target(path))
