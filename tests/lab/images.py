"""Makes the lab's container images: a folder of blobs, and the manifest of each name."""

import gzip
import hashlib
import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from . import debian, files
from .binaries import tool
from .cache import cached
from .processes import call
from .settings import ARCH, COREDNS_VERSION, DEBIAN_SUITE

PAUSE = "pause:3.10.1"
COREDNS = f"coredns/coredns:v{COREDNS_VERSION}"
BUSYBOX = "library/busybox:1.37"
WEB = "lab/web:1"
IMAGES = (PAUSE, COREDNS, BUSYBOX, WEB)

# The media types of a manifest, a config and a layer.
_OCI = ("oci.image.manifest.v1+json", "oci.image.config.v1+json", "oci.image.layer.v1.tar+gzip")
_DOCKER = (
    "docker.distribution.manifest.v2+json",
    "docker.container.image.v1+json",
    "docker.image.rootfs.diff.tar.gzip",
)
# cap_net_bind_service=ep, which CoreDNS's own image has so that a non-root user gets port 53.
_BIND_LOW_PORTS = {"SCHILY.xattr.security.capability": "\x01\0\0\x02\0\x04" + "\0" * 14}
_INDEX_CGI = b"#!/bin/sh\nprintf 'Content-Type: text/plain\\r\\n\\r\\n'\nhostname\n"


def _layer(entries: Mapping[str, bytes | str | None], pax: Mapping[str, str] | None = None) -> bytes:
    """A reproducible tar of files (bytes), symbolic links (str) and folders (None)."""
    parents = {str(parent): None for name in entries for parent in PurePosixPath(name).parents[:-1]}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in sorted({**parents, **entries}.items()):
            member = tarfile.TarInfo(name)
            member.mode = 0o1777 if name == "tmp" else 0o755
            if isinstance(content, bytes):
                member.size, member.pax_headers = len(content), pax or {}
                archive.addfile(member, io.BytesIO(content))
            else:
                member.type, member.linkname = (tarfile.SYMTYPE, content) if content else (tarfile.DIRTYPE, "")
                archive.addfile(member)
    return buffer.getvalue()


def _busybox(unpacked: Path) -> bytes:
    libraries = next(unpacked.glob("usr/lib/*-linux-gnu"))
    loader, program = next(libraries.glob("ld-linux-*")), unpacked / "usr/bin/busybox"
    applets = call(loader, "--library-path", libraries, program, "--list").split()
    return _layer(
        {
            **{f"bin/{applet}": "busybox" for applet in applets},
            **{f"lib/{n}": (libraries / n).read_bytes() for n in (loader.name, "libc.so.6", "libresolv.so.2")},
            "bin/busybox": program.read_bytes(),
            "lib64": "lib",
            "etc/passwd": b"root:x:0:0:root:/:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n",
            "etc/group": b"root:x:0:\nnogroup:x:65534:\n",
            "tmp": None,
        }
    )


def _digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def _image(folder: Path, types: tuple[str, str, str], layers: list[bytes], **config: object) -> str:
    manifest_type, config_type, layer_type = (f"application/vnd.{name}" for name in types)

    def blob(media_type: str, content: bytes) -> dict[str, object]:
        (folder / _digest(content)).write_bytes(content)
        return {"mediaType": media_type, "digest": _digest(content), "size": len(content)}

    settings = {
        "architecture": ARCH,
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], **config},
        "rootfs": {"type": "layers", "diff_ids": [_digest(layer) for layer in layers]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": manifest_type,
        "config": blob(config_type, json.dumps(settings).encode()),
        "layers": [blob(layer_type, gzip.compress(layer, 1, mtime=0)) for layer in layers],
    }
    return json.dumps(manifest)


def _build(folder: Path) -> None:
    unpacked = folder / "unpacked"
    debian.unpack(DEBIAN_SUITE, ["busybox", "libc6", "catatonit"], unpacked)
    # A static init: with -P it is a pause, and with a command it passes SIGTERM on.
    init = (unpacked / "usr/bin/catatonit").read_bytes()
    busybox = _busybox(unpacked)
    files.remove(unpacked)
    coredns = _layer({"coredns": tool("coredns").read_bytes()}, _BIND_LOW_PORTS)
    web = _layer({"init": init, "www/cgi-bin/index.cgi": _INDEX_CGI})
    httpd = ["/init", "--", "httpd", "-f", "-p", "8080", "-h", "/www"]
    manifests = {
        PAUSE: _image(folder, _DOCKER, [_layer({"pause": init})], Entrypoint=["/pause", "-P"], User="65535:65535"),
        COREDNS: _image(folder, _DOCKER, [coredns], Entrypoint=["/coredns"], User="65532:65532"),
        BUSYBOX: _image(folder, _OCI, [busybox], Cmd=["sh"]),
        WEB: _image(folder, _DOCKER, [busybox, web], Cmd=httpd, ExposedPorts={"8080/tcp": {}}),
    }
    (folder / "manifests.json").write_text(json.dumps(manifests))


def built() -> Path:
    return cached("images", _build, (IMAGES, Path(__file__).read_text()))
