"""The servers on the lab's bridge: registry, MinIO, files and DNS."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import binaries, files, images, network, processes, registry, rootfs
from . import settings as s
from .binaries import tool
from .credentials import ensure_credentials

JOBS = ("registry", "minio", "files", "dns")
TOOL_LINKS = s.STATE / "bin"
_FILLED = s.STATE / "registry.filled"
_COREFILE = f""". {{
    bind {s.BRIDGE_IP}
    template IN A {s.SERVICES_NAME} {{
        answer "{{{{ .Name }}}} 60 IN A {s.BRIDGE_IP}"
    }}
    template ANY ANY {s.SERVICES_NAME} {{
        rcode NOERROR
    }}
    template ANY ANY {{
        rcode NXDOMAIN
    }}
}}
"""


def _serve(job: str, port: int, *argv: str | Path, env: dict[str, str] | None = None) -> None:
    if not processes.find(job):
        with network.inside():
            processes.spawn(job, *argv, env=env)
    processes.await_ready(job, lambda: network.listens(s.BRIDGE_IP, port))


def _registry() -> None:
    config = {
        "version": "0.1",
        "log": {"level": "warn"},
        "storage": {"filesystem": {"rootdirectory": str(registry.STORAGE)}, "delete": {"enabled": True}},
        "http": {"addr": f":{s.REGISTRY_PORT}", "tls": {"certificate": str(s.SERVER_CERT), "key": str(s.SERVER_KEY)}},
    }
    files.write(s.STATE / "registry.yml", json.dumps(config))
    _serve("registry", s.REGISTRY_PORT, tool("docker-registry"), "serve", s.STATE / "registry.yml")
    # Only once, so that a registry that a test has wiped stays empty.
    if not _FILLED.exists():
        registry.fill_registry()
        _FILLED.touch()


def _minio() -> None:
    home = s.STATE / "minio"
    env = {
        "HOME": str(home),
        "MINIO_ROOT_USER": s.MINIO_ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": s.MINIO_SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    _serve("minio", s.MINIO_PORT, tool("minio"), "server", "--address", f":{s.MINIO_PORT}", home / "data", env=env)


def _files() -> None:
    files.link(s.FILES_ROOT / "apt", rootfs.packages())
    for release in binaries.MIRRORED:
        binaries.publish(release)
    server = (sys.executable, "-um", "http.server", "--bind", "::", "--directory", s.FILES_ROOT, str(s.FILES_PORT))
    _serve("files", s.FILES_PORT, *server)


def _dns() -> None:
    files.write(s.STATE / "Corefile", _COREFILE)
    _serve("dns", 53, tool("coredns"), "-conf", s.STATE / "Corefile")


def _link_tools() -> None:
    for name in binaries.TOOLS:
        files.link(TOOL_LINKS / name, tool(name))


def build() -> None:
    """Fills the cache with all that the services need."""
    steps: list[Callable[[], object]] = [rootfs.packages, ensure_credentials, images.built]
    steps += [partial(binaries.fetch, release) for release in binaries.MIRRORED]
    steps += [partial(tool, name) for name in binaries.TOOLS]
    processes.together(steps)


def are_up() -> bool:
    return {network.JOB, *JOBS} <= set(processes.jobs().values()) and _FILLED.exists()


def start() -> None:
    """Starts those that are not running."""
    processes.together([_registry, _minio, _files, _dns, _link_tools])
