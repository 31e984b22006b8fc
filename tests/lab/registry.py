"""Fills and wipes the lab's registry."""

import json
import ssl
from http.client import HTTPResponse, HTTPSConnection

from . import files, images, network
from .settings import CA_CERT, REGISTRY, REGISTRY_URL, STATE, LabError

STORAGE = STATE / "registry"


def _request(method: str, path: str, body: bytes = b"", media_type: str = "application/octet-stream") -> HTTPResponse:
    connection = HTTPSConnection(REGISTRY, timeout=60, context=ssl.create_default_context(cafile=CA_CERT))
    try:
        connection.request(method, path.removeprefix(REGISTRY_URL), body, {"Content-Type": media_type})
        response = connection.getresponse()
        answer = response.read()
    finally:
        connection.close()
    if response.status >= 300:
        raise LabError(f"the registry answered {method} {path} with {response.status}: {answer!r}")
    return response


def fill_registry() -> None:
    """Pushes the lab's images."""
    folder = images.built()
    with network.inside():
        for name, text in json.loads((folder / "manifests.json").read_text()).items():
            repository, tag = name.split(":")
            manifest = json.loads(text)
            for digest in (blob["digest"] for blob in [manifest["config"], *manifest["layers"]]):
                upload = _request("POST", f"/v2/{repository}/blobs/uploads/").headers["Location"]
                _request("PUT", f"{upload}&digest={digest}", (folder / digest).read_bytes())
            _request("PUT", f"/v2/{repository}/manifests/{tag}", text.encode(), manifest["mediaType"])


def wipe_registry() -> None:
    """Empties the registry, which keeps running: it caches nothing."""
    files.remove(STORAGE)
