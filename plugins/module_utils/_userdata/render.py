"""Renders userdata from the user's options, encodes it, and checks its size against the cloud's limit."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base.errors import Failure, InvalidInput, Problems, Warn
from .._base.options import BOOLEAN, MAPPING, number, option, read_options
from .._host import files
from .._host.files import Changes
from . import first_boot
from .formats import cloud_config, gzipped, gzipped_ignition, ignition
from .machine import MACHINE_NAME, Machine
from .request import read_machine
from .variables import settings_for

# Each cloud's limit, in bytes before base64. OpenStack allows 65,535 bytes after base64.
LIMITS = {
    "aws": 16384,
    "hetzner": 32768,
    "openstack": 49149,
    "azure": 65535,
    "digitalocean": 65536,
    "gce": 262144,
}


@dataclass(frozen=True)
class Output:
    variables: dict[str, Any] = option(MAPPING, {}, "Variables of a worker's roles, such as C(kube_network).")
    gzip: bool = option(BOOLEAN, False, "Compress the userdata. Ignition stays JSON, with the compressed config in it.")
    base64: bool = option(BOOLEAN, False, "Encode the userdata in base64.")
    max_bytes: int | None = option(number(), None, "The size limit before base64, in place of the cloud's; 0 for none.")


@dataclass(frozen=True)
class Userdata:
    format: str
    # What the cloud is given, and its size before base64.
    content: bytes = field(repr=False)
    size: int

    @property
    def text(self) -> str:
        """The content as text. Bare gzip is binary, so it is encoded in base64."""
        return (base64.b64encode(self.content) if self.content.startswith(b"\x1f\x8b") else self.content).decode()


def render(options: Mapping[str, Any], warn: Warn, prefix: str = "", for_controller: bool = False) -> Userdata:
    """`options` has `request` and the fields of Machine and Output. machine-controller does its own encoding."""
    problems = Problems()
    output = read_options(Output, {prefix + name: value for name, value in options.items()}, problems, prefix)
    with problems.about():
        machine, origin = read_machine(options.get("request"), options, prefix)
    problems.raise_if_any()
    if not re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", machine.kubeconfig.token):
        warn("the token is not a bootstrap token, and whoever can read the userdata can use it")
    boot_files = first_boot.plan(machine, settings_for(machine, origin, output.variables, warn))
    text = (ignition if machine.os.is_flatcar else cloud_config)(machine, boot_files)
    limit = LIMITS.get(machine.cloud, 0) if output.max_bytes is None else output.max_bytes
    if for_controller:
        content, size = _as_controller_sends(machine, text, limit)
    else:
        content = _compressed(machine, text) if output.gzip else text.encode()
        size = len(content)
    if limit and size > limit:
        whose = f"{prefix}max_bytes" if output.max_bytes else machine.cloud
        hint = "put large files elsewhere" if output.gzip or for_controller else f"set {prefix}gzip"
        raise InvalidInput(f"the userdata has {size} bytes, and {whose} allows {limit}; {hint}")
    encoded = base64.b64encode(content) if output.base64 else content
    return Userdata("ignition" if machine.os.is_flatcar else "cloud-config", encoded, size)


def _compressed(machine: Machine, text: str) -> bytes:
    return gzipped_ignition(text).encode() if machine.os.is_flatcar else gzipped(text)


def _as_controller_sends(machine: Machine, text: str, limit: int) -> tuple[bytes, int]:
    """Returns the text and its size as sent. machine-controller takes text, and gzips it only for cloud-init on AWS."""
    if machine.os.is_flatcar and limit and len(text) > limit and machine.own_name != MACHINE_NAME:
        text = gzipped_ignition(text)
    return text.encode(), len(gzipped(text) if machine.cloud == "aws" and not machine.os.is_flatcar else text)


def save(userdata: Userdata, path: str, changes: Changes) -> None:
    """Writes the userdata with mode 0600 and without a diff, because it holds the token."""

    def write() -> None:
        with files.replacing(path, 0o600) as stream:
            stream.write(userdata.content)

    try:
        if os.path.isfile(path) and Path(path).read_bytes() == userdata.content:
            changes.set_access(path, 0o600, "")
        else:
            changes.act(f"write {path}", write)
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from error
