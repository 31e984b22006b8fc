"""Renders the files of a first boot as cloud-config, or as an Ignition config for Flatcar."""

from __future__ import annotations

import base64
import json
import re
import zlib
from urllib.parse import quote

from .._base import paths
from .._host.files import File
from .first_boot import UNIT, UNIT_TEXT
from .machine import MACHINE_NAME, Machine

_IGNITION_VERSION = "3.3.0"
# These are Flatcar's own runtimes. They are disabled, or their units and binaries would be mixed with ours.
_EXTENSIONS = ("containerd-flatcar", "docker-flatcar")
# Shorter files stay uncompressed, so that settings remain readable. The script is longer than this.
_PACKED_FROM = 2500
_GZIP = 16 + zlib.MAX_WBITS


def cloud_config(machine: Machine, files: list[File]) -> str:
    """Writes YAML by hand, because machine-controller's plugins lack PyYAML."""
    unit = File(f"{paths.UNITS}/{UNIT}", UNIT_TEXT)
    lines = ["#cloud-config"]
    if machine.own_name:
        lines.append(f"hostname: {_quoted(machine.own_name)}")
    if machine.ssh_keys:
        lines += ["ssh_authorized_keys:", *(f"- {_quoted(key)}" for key in machine.ssh_keys)]
    lines += ["write_files:", *(line for file in [*files, unit] for line in _write_files_entry(file))]
    return "\n".join([*lines, "runcmd:", f"- [systemctl, enable, --now, {UNIT}]", ""])


def _write_files_entry(file: File) -> list[str]:
    lines = [f"- path: {file.path if re.fullmatch(r'[-A-Za-z0-9_./]+', file.path) else _quoted(file.path)}"]
    if file.mode != 0o644:
        lines.append(f"  permissions: '{file.mode:04o}'")
    if content := _packed(file.content):
        return [*lines, "  encoding: gz+b64", f"  content: {content}"]
    # A literal block keeps text as it is only if that is printable, starts with no space and ends with one newline.
    if re.fullmatch(r"[!-~][ -~\n]*[!-~]\n", file.content):
        return [*lines, "  content: |", *(line and f"   {line}" for line in file.content.splitlines())]
    return [*lines, f"  content: {_quoted(file.content)}"]


def _quoted(value: str) -> str:
    """Returns a double-quoted YAML string in ASCII, which survives whatever a cloud does to userdata."""

    def escape(found: re.Match[str]) -> str:
        code = ord(found[0])
        short = {"\n": r"\n", '"': r"\"", "\\": r"\\"}.get(found[0])
        return short or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")

    return '"' + re.sub(r'[^ -~]|["\\]', escape, value) + '"'


def ignition(machine: Machine, files: list[File]) -> str:
    named = [File("/etc/hostname", f"{machine.own_name}\n")] if machine.own_name else []
    masked = {"update-engine.service": machine.disable_update_engine, "locksmithd.service": machine.disable_locksmith}
    entries = [
        {"path": file.path, "mode": file.mode, "overwrite": True, "contents": _resource(file.content)}
        for file in [*named, *files]
    ]
    links = [{"path": f"/etc/extensions/{name}.raw", "target": "/dev/null", "overwrite": True} for name in _EXTENSIONS]
    units = [
        {"name": UNIT, "enabled": True, "contents": UNIT_TEXT},
        *({"name": name, "mask": True} for name, wanted in masked.items() if wanted),
    ]
    keys = {"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": machine.ssh_keys}]}} if machine.ssh_keys else {}
    storage = {"files": entries, "links": links}
    return _dumps({"ignition": {"version": _IGNITION_VERSION}, **keys, "storage": storage, "systemd": {"units": units}})


def gzipped_ignition(config: str) -> str:
    """Wraps the compressed config in a plain one, because Ignition does not read bare gzip on every platform."""
    return _dumps({"ignition": {"version": _IGNITION_VERSION, "config": {"replace": _resource(config)}}})


def _resource(content: str) -> dict[str, str]:
    if data := _packed(content):
        return {"compression": "gzip", "source": f"data:;base64,{data}"}
    return {"source": "data:," + quote(content, safe="/:=,@")}


def _dumps(config: object) -> str:
    return json.dumps(config, separators=(",", ":")) + "\n"


def gzipped(text: str) -> bytes:
    """Compresses reproducibly: the same text always gives the same bytes."""
    compressor = zlib.compressobj(9, zlib.DEFLATED, _GZIP, 9)
    return compressor.compress(text.encode()) + compressor.flush()


def _packed(text: str) -> str:
    """Returns the text gzipped and in base64, or "" if it is short or machine-controller must replace a name in it."""
    return "" if len(text) < _PACKED_FROM or MACHINE_NAME in text else base64.b64encode(gzipped(text)).decode()
