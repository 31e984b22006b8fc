"""The entries of `host_files`, each of which is a file of the components that read it."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..._base import codec, paths, values
from ..._base.errors import InvalidInput, Problems, about
from ..._base.options import TEXT, Kind, list_of, one_of, option, record
from ..._host.files import File
from ..._host.named_files import MAX_SAVED_SIZE
from . import config_files

if TYPE_CHECKING:
    from .context import HostContext

VARIABLE = "host_files"
READERS = ("etcd", "apiserver", "controller_manager", "scheduler", "containerd", "kubelet", "proxy")
_RESERVED = (paths.RELEASES, paths.STATE, config_files.FOLDER, "/dev", "/proc", "/sys", "/run", "/var/run")


def _dest(value: object) -> str:
    path = "/" + posixpath.normpath(values.absolute_path(value)).lstrip("/")
    if values.text(value).endswith("/") or path == "/":
        raise InvalidInput(f"{value} is a folder; add the file's name")
    for folder in _RESERVED:
        if f"{path}/".startswith(f"{folder}/"):
            raise InvalidInput(f"{path} is in {folder}, where no file of yours would last; use {paths.KUBERNETES}")
    return path


def _content(value: object) -> str:
    return codec.document(value) if isinstance(value, (dict, list)) else values.secret(value)


def _mode(value: object) -> int:
    # YAML reads 0640 as an octal number, and 640 as a decimal one that is too large or lets the group write.
    if type(value) is int and 0 < value <= 0o777 and not value & 0o022:
        return value
    if not isinstance(value, str) or not re.fullmatch(r"0?o?[0-7]{3}", value.strip()):
        raise InvalidInput(f"{value!r} is not a mode in quotes, such as '0640'")
    return int(value.strip()[-3:], 8)


def _owner(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w.-]*(?::[A-Za-z_][\w.-]*)?", values.text(value), re.ASCII):
        raise InvalidInput(f"{value!r} is not a user's name, or user:group")
    return values.text(value)


@dataclass(frozen=True)
class HostFile:
    dest: str = option(Kind(_dest), "", "Its path on the host.")
    content: str = option(Kind(_content, {"type": "raw", "no_log": True}), "", "Its text, or data to write as JSON.")
    src: str = option(TEXT, "", "A text file on the controller, in place of C(content).")
    owner: str = option(Kind(_owner), "", "C(user) or C(user:group). By default the user that reads it, or root.")
    mode: int = option(Kind(_mode, {"type": "raw"}), "0600", "Its permissions.")
    read_by: list[str] = option(
        list_of(one_of(*READERS)), [], "Components that read it though none of their variables or files names it."
    )

    def text(self) -> str:
        with about(f"{VARIABLE}: {self.dest}"):
            content = _read(self.src) if self.src else self.content.encode()
            if len(content) > MAX_SAVED_SIZE:
                raise InvalidInput(f"it is larger than the limit of {MAX_SAVED_SIZE >> 20} MiB")
            try:
                text = content.decode()
            except UnicodeDecodeError as error:
                raise InvalidInput(f"{self.src} is not UTF-8 text, at byte {error.start}") from None
            config_files.refuse_encrypted(text)
        return text

    def file(self) -> File:
        # No component is known to read a file without readers, so a change of it restarts none.
        return File(self.dest, self.text(), self.mode, self.owner, live=not self.read_by, variable=VARIABLE)


_ENTRY = record(HostFile, "dest")


def _entries(value: object) -> list[HostFile]:
    problems, found = Problems(), {}
    for position, given in enumerate(values.items(value), 1):
        with problems.about(f"item {position}"):
            entry = _ENTRY.read(given)
            if bool(entry.content) == bool(entry.src):
                raise InvalidInput(f"{entry.dest} needs either src, or content that is not empty")
            if entry.dest in found:
                raise InvalidInput(f"{entry.dest} is listed twice")
            found[entry.dest] = entry
    problems.raise_if_any()
    return list(found.values())


HOST_FILES = Kind(_entries, {**_ENTRY.spec, "type": "list", "elements": "dict"})


def of_role(context: HostContext, role: str) -> list[File]:
    """Returns the files that the role's component reads. The host's first component also has those without a reader."""
    member, problems, found = context.member, Problems(), []
    first = "etcd" if member.etcd else "apiserver" if member.control_plane else "containerd"
    for entry in context.settings.host.files:
        if role in (entry.read_by or [first]):
            with problems.about():
                found.append(entry.file())
            if context.joins and entry.owner not in ("", "root", "root:root"):
                problems.add(f"{VARIABLE}: {entry.dest}: a machine that joins by itself has only files of root's")
    problems.raise_if_any()
    return found


def _read(src: str) -> bytes:
    try:
        with open(os.path.expanduser(src), "rb") as stream:
            return stream.read(MAX_SAVED_SIZE + 1)
    except OSError as error:
        raise InvalidInput(f"{src} cannot be read on the controller: {error.strerror}") from None
