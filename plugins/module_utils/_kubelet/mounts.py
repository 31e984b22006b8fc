"""The spec's extraMounts as mounts of the host. The kubelet stays in the host's mount namespace, as volumes need."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._base import paths
from .._base.errors import InvalidInput
from .._host.files import HEADER, File


def unit_name(destination: str) -> str:
    """systemd requires a mount's unit to be named after its path."""
    escaped = re.sub(rb"^\.|[^A-Za-z0-9:_./]", lambda found: b"\\x%02x" % found[0][0], destination.strip("/").encode())
    return escaped.decode().replace("/", "-") + ".mount"


def unit_file(mount: Mapping[str, Any]) -> File:
    options, kind = list(mount.get("options") or ()), mount.get("type") or "bind"
    if kind == "bind" and not {"bind", "rbind"} & set(options):
        options.insert(0, "rbind")
    settings = {
        "What": mount.get("source") or kind,
        "Where": mount["destination"],
        "Type": "none" if kind == "bind" else kind,
        "Options": ",".join(options),
        "LazyUnmount": "yes",
    }
    if mount["destination"] == "/" or any(re.search(r"[\x00-\x1f]|\\$", value) for value in settings.values()):
        raise InvalidInput(f"kubelet_extra_mounts: {mount['destination']!r} cannot be written as a systemd mount")
    lines = "".join(f"{name}={value.replace('%', '%%')}\n" for name, value in settings.items())
    return File(f"{paths.UNITS}/{unit_name(mount['destination'])}", f"{HEADER}[Mount]\n{lines}")
