"""Turns extraMounts into systemd mounts, since volumes need the kubelet to stay in the host's mount namespace."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from .._base import paths, values
from .._base.errors import InvalidInput, Problems, suggestion
from .._host.files import HEADER, File

_KEYS = ("destination", "type", "source", "options")


def read_mounts(value: object) -> list[dict[str, Any]]:
    """Returns each mount with all four keys. A bind mount has the type `bind`, and the option `bind` or `rbind`."""
    problems, mounts = Problems(), list[dict[str, Any]]()
    for position, item in enumerate(values.items(value), 1):
        with problems.about(f"item {position}"):
            mount = _mount(values.mapping(item))
            if any(mount["destination"] == other["destination"] for other in mounts):
                raise InvalidInput(f"{mount['destination']} is the destination of an earlier mount too")
            mounts.append(mount)
    problems.raise_if_any()
    return mounts


def _mount(given: dict[str, Any]) -> dict[str, Any]:
    problems, destination, kind, source, options = Problems(), "", "", "", []
    for key in sorted(given.keys() - _KEYS):
        problems.add(f"unknown key {key!r}{suggestion(key, _KEYS)}")
    with problems.about("destination"):
        destination = _path(given.get("destination"))
        if destination == "/":
            raise InvalidInput("a mount on / would hide the host")
    with problems.about("options"):
        options = [_word(option) for item in values.items(given.get("options") or []) for option in values.items(item)]
    with problems.about("type"):
        kind = _word(given.get("type") or "bind")
    marked = "bind" in options or "rbind" in options
    binds = marked or kind in ("bind", "none")
    with problems.about("source"):
        source = _path(given.get("source")) if binds else _source(given.get("source"), kind)
    problems.raise_if_any()
    options = ["rbind", *options] if binds and not marked else options
    return {"destination": destination, "type": "bind" if binds else kind, "source": source, "options": options}


def _path(value: object) -> str:
    if values.is_unset(value):
        raise InvalidInput("is required")
    path = values.absolute_path(value)
    if ".." in path.split("/") or not path.isprintable():
        raise InvalidInput(f"{path!r} has .. or a control character in it")
    return posixpath.normpath("/" + path.lstrip("/"))


def _source(value: object, kind: str) -> str:
    """Reads a device or a network share. A file system in memory needs no source."""
    if values.is_unset(value) and kind not in ("tmpfs", "ramfs", "hugetlbfs", "bpf", ""):
        raise InvalidInput("is required")
    source = values.text(value or kind)
    if not source.isprintable():
        raise InvalidInput(f"{source!r} has a control character in it")
    return source


def _word(value: object) -> str:
    word = values.text(value)
    if not re.fullmatch(r"[!-~]+", word):
        raise InvalidInput(f"{word!r} is not one word")
    return word


def unit_name(destination: str) -> str:
    """systemd requires a mount's unit to be named after its path."""
    escaped = re.sub(rb"^\.|[^A-Za-z0-9:_./]", lambda found: b"\\x%02x" % found[0][0], destination.strip("/").encode())
    return escaped.decode().replace("/", "-") + ".mount"


def unit_file(mount: Mapping[str, Any]) -> File:
    """`mount` is one that `read_mounts` returned."""
    settings = {
        "What": mount["source"] or mount["type"],
        "Where": mount["destination"],
        "Type": "none" if mount["type"] == "bind" else mount["type"],
        "Options": ",".join(mount["options"]),
        "LazyUnmount": "yes",
    }
    if mount["destination"] == "/" or any(re.search(r"[\x00-\x1f]|\\$", value) for value in settings.values()):
        raise InvalidInput(f"kubelet_extra_mounts: {mount['destination']!r} cannot be written as a systemd mount")
    lines = "".join(f"{name}={value.replace('%', '%%')}\n" for name, value in settings.items())
    return File(f"{paths.UNITS}/{unit_name(mount['destination'])}", f"{HEADER}[Mount]\n{lines}")
