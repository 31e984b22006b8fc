"""Finds a host's certificates in PEM files and kubeconfigs, and replaces one without touching the rest of its file."""

from __future__ import annotations

import base64
import glob
import grp
import os
import pwd
import re
import stat
from dataclasses import dataclass

from .._base import paths
from .._base.errors import Failure
from .._base.pem import certificates_as_written
from .._host import files
from .._host.files import File

CLIENT, AUTHORITY = "client-certificate-data", "certificate-authority-data"
KUBELET_CLIENT = "kubelet-client-current.pem"
_KUBELET_FILES = (KUBELET_CLIENT, "kubelet-server-current.pem", "kubelet.crt")

# The fields look the same in JSON and YAML, so no parser is needed, and an edit keeps the layout and the comments.
_FIELD = re.compile(rf"""^[ \t]*#.*|\b({CLIENT}|{AUTHORITY})["']?\s*:\s*["']?([^\s"',}}]*)""", re.M)


@dataclass(frozen=True)
class Folders:
    directory: str = paths.PKI
    kubeconfig_directory: str = paths.KUBERNETES
    kubelet_directory: str = "/var/lib/kubelet/pki"


FOLDER_OPTIONS = {name: {"type": "path", "default": default} for name, default in vars(Folders()).items()}


@dataclass(frozen=True)
class CertificateLocation:
    """A certificate and where it was found."""

    path: str
    # This is empty if the file or field should hold a certificate and does not.
    pem: str
    # The kubeconfig's field that holds it. This is empty for a PEM file.
    field: str = ""
    # Its position in a chain or bundle.
    index: int = 0


def on_host(folders: Folders) -> list[CertificateLocation]:
    kubelet = (f"{folders.kubelet_directory}/{name}" for name in _KUBELET_FILES)
    return [
        *(place for path in _matching(folders.directory, "**/*.crt") for place in in_file(path)),
        # A .pem file without a certificate is skipped, since it may be a key.
        *(place for path in _matching(folders.directory, "**/*.pem") for place in in_file(path) if place.pem),
        *(place for path in kubeconfigs(folders.kubeconfig_directory) for place in in_kubeconfig(path)),
        *(place for path in kubelet if os.path.lexists(path) for place in in_file(path)),
    ]


def kubeconfigs(folder: str) -> list[str]:
    return _matching(folder, "*.conf")


def in_file(path: str) -> list[CertificateLocation]:
    return _split(path, files.read(path) or "", "")


def in_kubeconfig(path: str) -> list[CertificateLocation]:
    found = (match for match in _FIELD.finditer(files.read(path) or "") if match[1])
    return [place for match in found for place in _split(path, _decoded(match[2]), match[1])]


def clients_in(kubeconfig: str) -> list[CertificateLocation]:
    """Returns each user's own certificate, without the rest of its chain."""
    return [place for place in in_kubeconfig(kubeconfig) if place.field == CLIENT and not place.index]


def with_replaced(text: str, place: CertificateLocation, pem: str) -> str:
    if not place.field:
        return text.replace(place.pem, pem)

    def edit(match: re.Match[str]) -> str:
        if match[1] != place.field or place.pem not in _decoded(match[2]):
            return match[0]
        encoded = base64.b64encode(_decoded(match[2]).replace(place.pem, pem).encode()).decode()
        return match[0].removesuffix(match[2]) + encoded

    return _FIELD.sub(edit, text)


def rewrite(path: str, text: str, to: str = "") -> None:
    """Keeps the mode and owner of `path`, and writes through a symlink. It makes no diff, as the file may hold keys."""
    status = os.stat(path)
    try:
        owner = f"{pwd.getpwuid(status.st_uid).pw_name}:{grp.getgrgid(status.st_gid).gr_name}"
    except KeyError:
        raise Failure(f"the owner or group of {path} has no name on this host; give it to root") from None
    files.store(File(to or os.path.realpath(path), text, stat.S_IMODE(status.st_mode), owner))


def _matching(folder: str, pattern: str) -> list[str]:
    return sorted(p for p in glob.glob(f"{glob.escape(folder)}/{pattern}", recursive=True) if not os.path.isdir(p))


def _split(path: str, text: str, field: str) -> list[CertificateLocation]:
    return [
        CertificateLocation(path, pem, field, index) for index, pem in enumerate(certificates_as_written(text) or [""])
    ]


def _decoded(encoded: str) -> str:
    try:
        return base64.b64decode(encoded, validate=True).decode()
    except ValueError:
        return ""
