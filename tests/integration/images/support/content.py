"""Small images for tests, and a check of stores that shares no code with the product."""

import gzip
import hashlib
import io
import json
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

OCI = "application/vnd.oci.image"
DOCKER = "application/vnd.docker"


@dataclass(frozen=True)
class Blob:
    media_type: str
    data: bytes
    parts: tuple["Blob", ...] = ()
    extra: dict = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return "sha256:" + hashlib.sha256(self.data).hexdigest()

    @property
    def descriptor(self) -> dict:
        return {"mediaType": self.media_type, "digest": self.digest, "size": len(self.data), **self.extra}

    @property
    def is_manifest(self) -> bool:
        return "manifest" in self.media_type or "index" in self.media_type

    def closure(self) -> list["Blob"]:
        """Returns the blob and all that it refers to, each part before the manifest that lists it."""
        return [*(blob for part in self.parts for blob in part.closure()), self]


def manifest(media_type: str, parts, extra=None, **document) -> Blob:
    # The indentation is unusual, so that any re-encoding changes the digest.
    data = json.dumps({"schemaVersion": 2, "mediaType": media_type, **document}, indent=3).encode()
    return Blob(media_type, data, tuple(parts), extra or {})


def layer(content: bytes, docker: bool = False) -> Blob:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("file")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    media_type = f"{DOCKER}.image.rootfs.diff.tar.gzip" if docker else f"{OCI}.layer.v1.tar+gzip"
    return Blob(media_type, gzip.compress(archive.getvalue(), 0, mtime=0))


def image(name: str, *shared: Blob, arch: str = "amd64", docker: bool = False, **document) -> Blob:
    layers = [*shared, layer(f"{name} {arch}".encode(), docker)]
    platform = {"os": "linux", "architecture": arch}
    diff_ids = [Blob("", gzip.decompress(part.data)).digest for part in layers]
    settings = json.dumps({**platform, "rootfs": {"type": "layers", "diff_ids": diff_ids}}).encode()
    config = Blob(f"{DOCKER}.container.image.v1+json" if docker else f"{OCI}.config.v1+json", settings)
    media_type = f"{DOCKER}.distribution.manifest.v2+json" if docker else f"{OCI}.manifest.v1+json"
    document |= {"config": config.descriptor, "layers": [part.descriptor for part in layers]}
    return manifest(media_type, [config, *layers], {"platform": platform}, **document)


def index(*children: Blob) -> Blob:
    return manifest(f"{OCI}.index.v1+json", children, manifests=[child.descriptor for child in children])


def stored_digests(store: Path) -> set[str]:
    """Fails if a blob does not match its name."""
    paths = list(store.glob("blobs/*/*"))
    for path in paths:
        assert hashlib.new(path.parent.name, path.read_bytes()).hexdigest() == path.name
    return {f"{path.parent.name}:{path.name}" for path in paths}


def digests(*roots: Blob) -> set[str]:
    return {blob.digest for root in roots for blob in root.closure()}


def index_names(store: Path) -> dict[str, str]:
    entries = json.loads((store / "index.json").read_text())["manifests"]
    return {entry["annotations"]["org.opencontainers.image.ref.name"]: entry["digest"] for entry in entries}


def snapshot(store: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in store.rglob("*") if path.is_file()}
