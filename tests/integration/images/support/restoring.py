"""Runs restores, and looks at their targets without the product's code."""

import http.client
import json
import os
import re
import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import urllib3
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.transport import Timeouts
from ansible_collections.boatyard.kube.plugins.module_utils._images.restore.to_registry import restore_to_registry
from ansible_collections.boatyard.kube.plugins.modules.image_restore import ARGUMENT_SPEC

from tests import lab, stats

from .content import DOCKER, OCI, Blob
from .registry import DockerRegistry
from .servers import Handler, serving

SHARED_LAYOUT = lab.CHECKOUT.parent / "shared/data/oci-layout"
_POOL = urllib3.PoolManager(ca_certs=str(lab.CA_CERT))
_ACCEPT = ", ".join(
    (
        f"{OCI}.index.v1+json",
        f"{OCI}.manifest.v1+json",
        f"{DOCKER}.distribution.manifest.v2+json",
        f"{DOCKER}.distribution.manifest.list.v2+json",
    )
)


def run_restore(options: dict, check_mode: bool, warn: Callable[[str], None]) -> dict:
    validated = ArgumentSpecValidator(ARGUMENT_SPEC).validate({"docker_config": {"auths": {}}, **options})
    assert not validated.error_messages
    return restore_to_registry(validated.validated_parameters, check_mode, warn, Timeouts(first_pause=0.001))


def run_playbook(folder: Path, variables: dict, *arguments: str, **environment: str) -> tuple[int, str]:
    (folder / "variables.json").write_text(json.dumps(variables))
    done = subprocess.run(
        ["ansible-playbook", "boatyard.kube.restore_images", "-e", "@variables.json", *arguments],
        cwd=folder,
        env={**os.environ, **stats.SHOWN, "ANSIBLE_NOCOLOR": "1", **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout + done.stderr


def states(result: dict) -> list[str]:
    return [image["state"] for image in result["images"]]


def blob_path(store: Path, blob: Blob) -> Path:
    return store / "blobs" / blob.digest.replace(":", "/")


def served(registry: DockerRegistry, path: str) -> bytes | None:
    response = _POOL.request("GET", f"https://{registry.host}/v2/{path}", headers={"Accept": _ACCEPT})
    assert response.status in (200, 404), response.data
    return response.data if response.status == 200 else None


def assert_serves(registry: DockerRegistry, name: str, root: Blob) -> None:
    repository, tag = name.split(":", 1)
    assert served(registry, f"{repository}/manifests/{tag}") == root.data, name
    for blob in {blob.digest: blob for blob in root.closure()}.values():
        assert (
            served(registry, f"{repository}/{'manifests' if blob.is_manifest else 'blobs'}/{blob.digest}") == blob.data
        )


def shared_layout() -> dict[str, Blob]:
    def load(descriptor: dict) -> Blob:
        data = (SHARED_LAYOUT / "blobs" / descriptor["digest"].replace(":", "/")).read_bytes()
        document = json.loads(data) if Blob(descriptor["mediaType"], data).is_manifest else {}
        parts = [*document.get("manifests", []), *document.get("layers", []), *filter(None, [document.get("config")])]
        return Blob(descriptor["mediaType"], data, tuple(map(load, parts)))

    entries = json.loads((SHARED_LAYOUT / "index.json").read_text())["manifests"]
    return {e["annotations"]["org.opencontainers.image.ref.name"]: load(e) for e in entries if "annotations" in e}


class FaultProxy:
    """A proxy for a real registry. It notes the requests, and answers some of them itself."""

    def __init__(self, registry: DockerRegistry) -> None:
        self.host = ""
        self.requests: list[str] = []
        self._registry = registry
        self._context = ssl.create_default_context(cafile=lab.CA_CERT)
        self._faults: list[list] = []

    def on(self, pattern: str, fault: Callable[[Handler], None], times: int = 10**6) -> None:
        self._faults.append([pattern, fault, times])

    def count(self, pattern: str) -> int:
        return sum(bool(re.search(pattern, request)) for request in self.requests)

    def answer(self, request: Handler) -> None:
        self.requests.append(f"{request.command} {request.path}")
        request.body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        for entry in self._faults:
            if entry[2] > 0 and re.search(entry[0], f"{request.command} {request.path}"):
                entry[2] -= 1
                return entry[1](request)
        return self.forward(request)

    def forward(self, request: Handler, cut: bool = False) -> None:
        with closing(http.client.HTTPSConnection(self._registry.host, context=self._context)) as connection:
            connection.request(request.command, request.path, request.body, dict(request.headers))
            response = connection.getresponse()
            body = response.read()
        if cut:
            request.close_connection = True
        else:
            request.reply(response.status, body, dict(response.headers))


@contextmanager
def proxied(registry: DockerRegistry, tls: ssl.SSLContext) -> Iterator[FaultProxy]:
    proxy = FaultProxy(registry)
    with serving(proxy.answer, tls) as proxy.host:
        yield proxy
