"""The images of the benchmarks, written straight into the storage of one docker-registry. Made once a run."""

import atexit
import gzip
import hashlib
import io
import itertools
import json
import os
import tarfile
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests import lab
from tests.integration.images.support.content import OCI
from tests.integration.images.support.registry import DockerRegistry, docker_registry

from .measure import MIB

_PROGRAMS = ("kube-apiserver", "kubelet", "minio", "kube-controller-manager", "kube-proxy", "etcd", "skopeo", "kubectl")
_until_exit = ExitStack()
atexit.register(_until_exit.close)


@dataclass(frozen=True)
class Layer:
    descriptor: dict
    diff_id: str


@dataclass(frozen=True)
class Image:
    repository: str
    manifest: dict
    # The configuration and the layers.
    blobs: list[dict]

    def at(self, host: str) -> str:
        return f"{host}/{self.repository}:1"

    @property
    def digests(self) -> list[str]:
        return [descriptor["digest"] for descriptor in (self.manifest, *self.blobs)]


@cache
def _folder() -> Path:
    return Path(_until_exit.enter_context(tempfile.TemporaryDirectory(prefix="boatyard-bench-")))


@cache
def registry() -> DockerRegistry:
    lab.ensure_credentials()
    return _until_exit.enter_context(docker_registry(_folder(), _folder()))


def blob_path(digest: str) -> Path:
    encoded = digest.removeprefix("sha256:")
    return _folder() / "docker/registry/v2/blobs/sha256" / encoded[:2] / encoded / "data"


@cache
def large() -> list[Image]:
    """2 GiB of distinct bytes: four bases of 128 MiB, and a layer of its own for each of 40 images."""
    noise = os.urandom(128 * MIB)
    own_size = (2048 - 4 * 128) * MIB // 40
    return _images("large", [noise] * 4, [noise[:own_size]] * 40, compression=0)


@cache
def small() -> list[Image]:
    """300 images, each one of four bases of 1 MiB and 64 KiB of its own."""
    return _images("small", [os.urandom(MIB)] * 4, [os.urandom(2**16)] * 300, compression=0)


@cache
def many() -> list[Image]:
    """3,000 images like the small ones."""
    return _images("many", [os.urandom(MIB)] * 4, [os.urandom(2**16)] * 3000, compression=0)


@cache
def compressed() -> list[Image]:
    """40 images of real programs. Unpacked, each of four bases has 75 MiB, like a slim Debian, and each image 10."""
    programs = _program_pieces(5 * MIB)
    bases = [b"".join(itertools.islice(programs, 15)) for _ in range(4)]
    return _images("compressed", bases, [b"".join(itertools.islice(programs, 2)) for _ in range(40)], compression=1)


def _program_pieces(size: int) -> Iterator[bytes]:
    for name in itertools.cycle(_PROGRAMS):
        with open(lab.tool(name), "rb") as program:
            while len(piece := program.read(size)) == size:
                yield piece


def _images(name: str, bases: list[bytes], own: list[bytes], compression: int) -> list[Image]:
    # Before the threads, each of which would make its own.
    _folder()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        layers = list(
            pool.map(lambda item: _layer(f"{name}-{item[0]}", item[1], compression), enumerate([*bases, *own]))
        )
    return [
        _image(f"{name}/app-{number}", [layers[number % len(bases)], layer])
        for number, layer in enumerate(layers[len(bases) :])
    ]


def _layer(file_name: str, content: bytes, compression: int) -> Layer:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo(file_name)
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    packed = gzip.compress(archive.getbuffer(), compression, mtime=0)
    return Layer(_blob(f"{OCI}.layer.v1.tar+gzip", packed), _digest(archive.getbuffer()))


def _image(repository: str, layers: list[Layer]) -> Image:
    rootfs = {"type": "layers", "diff_ids": [layer.diff_id for layer in layers]}
    settings = {"os": "linux", "architecture": "amd64", "config": {}, "rootfs": rootfs}
    config = _blob(f"{OCI}.config.v1+json", json.dumps(settings).encode())
    parts, media_type = [layer.descriptor for layer in layers], f"{OCI}.manifest.v1+json"
    document = {"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": parts}
    image = Image(repository, _blob(media_type, json.dumps(document).encode()), [config, *parts])
    root = image.manifest["digest"]
    links = {f"_layers/{blob['digest']}": blob["digest"] for blob in image.blobs}
    links |= {f"_manifests/revisions/{root}": root, "_manifests/tags/1/current": root}
    for place, digest in links.items():
        link = _folder() / "docker/registry/v2/repositories" / repository / place.replace(":", "/") / "link"
        link.parent.mkdir(parents=True)
        link.write_text(digest)
    return image


def _blob(media_type: str, content: bytes) -> dict:
    digest = _digest(content)
    blob_path(digest).parent.mkdir(parents=True, exist_ok=True)
    blob_path(digest).write_bytes(content)
    return {"mediaType": media_type, "digest": digest, "size": len(content)}


def _digest(content) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
