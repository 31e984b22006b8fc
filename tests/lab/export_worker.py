"""Makes what the export worker's Containerfile would, from the hosts' Python and this environment's libraries."""

import hashlib
import importlib.metadata
import importlib.util
import io
import json
import re
import shutil
import tarfile
from pathlib import Path

from . import files, rootfs
from .cache import cached
from .processes import call
from .settings import ARCH, CHECKOUT

CONTAINERFILE = CHECKOUT / "roles/export_images/files/Containerfile"
_DISTRIBUTIONS = ("boto3", "botocore", "s3transfer", "jmespath", "python-dateutil", "urllib3")
# Not every dateutil needs six.
_MODULES = ("boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six")
_AWS_SERVICES = ("s3", "sts")


def _copy_library(module: str, target: Path) -> None:
    spec = importlib.util.find_spec(module)
    if spec and spec.origin and not spec.submodule_search_locations:
        shutil.copy(spec.origin, target)
    elif spec and spec.origin:
        source = Path(spec.origin).parent

        def unneeded(folder: str, names: list[str]) -> list[str]:
            services = [name for name in names if Path(folder) == source / "data" and Path(folder, name).is_dir()]
            return ["__pycache__", *(name for name in services if name not in _AWS_SERVICES)]

        shutil.copytree(source, target / module, ignore=unneeded)


def _pack(root: Path, layer: Path) -> None:
    call("chmod", "-R", "a+rX", root)
    call("tar", "-C", root, "-cf", layer, ".")
    files.remove(root)


def _build_python(folder: Path) -> None:
    source, root = rootfs.image(), folder / "root"
    name = (source / "usr/bin/python3").resolve().name
    library = f"usr/lib/{name}"
    shutil.copytree(source / library, root / library, ignore=shutil.ignore_patterns("sitecustomize.*", "test"))
    extensions = [f"/{path.relative_to(source)}" for path in (source / library).glob("lib-dynload/*.so")]
    linked = re.findall(r"(/\S+) \(0x", call("chroot", source, "ldd", "/usr/bin/python3", *extensions))
    # The C library loads this one only when a thread exits.
    linked += [f"/lib/{path.parent.name}/{path.name}" for path in source.glob("usr/lib/*/libgcc_s.so.1")]
    for path in {"/usr/bin/python3", *linked}:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / call("chroot", source, "realpath", path).strip()[1:], root / path[1:])
    packages = "usr/lib/python3/dist-packages"
    (root / packages).mkdir(parents=True)
    for module in _MODULES:
        _copy_library(module, root / packages)
    # Leaves the bytecode of just what a worker loads.
    call("chroot", root, "/usr/bin/python3", "-c", "import boto3.session, botocore.client, concurrent.futures.thread")
    _pack(root, folder / "layer.tar")


def _code_layer(instructions: str) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        for source, target in re.findall(r"^COPY (\S+) /(\S+)$", instructions, re.MULTILINE):
            for path in sorted((CHECKOUT / source).rglob("*.py")):
                _add(layer, f"{target}/{path.relative_to(CHECKOUT / source)}", path.read_bytes())
    return buffer.getvalue()


def _add(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    archive.addfile(member, io.BytesIO(content))


def archive(name: str) -> bytes:
    """An OCI archive of the image. Only Python and the libraries are cached; the code is always the checkout's."""
    inputs = (rootfs.image().name, [*map(importlib.metadata.version, _DISTRIBUTIONS)], Path(__file__).read_text())
    instructions = CONTAINERFILE.read_text()
    layers = [(cached("export-worker", _build_python, inputs) / "layer.tar").read_bytes(), _code_layer(instructions)]
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layout:

        def blob(kind: str, content: bytes) -> dict[str, object]:
            digest = hashlib.sha256(content).hexdigest()
            _add(layout, f"blobs/sha256/{digest}", content)
            return {
                "mediaType": f"application/vnd.oci.image.{kind}",
                "digest": f"sha256:{digest}",
                "size": len(content),
            }

        described = [blob("layer.v1.tar", layer) for layer in layers]
        config = {
            "architecture": ARCH,
            "os": "linux",
            "config": {
                "Env": ["PATH=/usr/bin", *re.findall(r"^ENV (\S+)$", instructions, re.MULTILINE)],
                "User": re.findall(r"^USER (\S+)$", instructions, re.MULTILINE)[-1],
            },
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in described]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": blob("config.v1+json", json.dumps(config).encode()),
            "layers": described,
        }
        entry = blob("manifest.v1+json", json.dumps(manifest).encode())
        index = {"schemaVersion": 2, "manifests": [{**entry, "annotations": {"io.containerd.image.name": name}}]}
        _add(layout, "index.json", json.dumps(index).encode())
        _add(layout, "oci-layout", b'{"imageLayoutVersion":"1.0.0"}')
    return buffer.getvalue()
