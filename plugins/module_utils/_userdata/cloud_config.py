"""Renders a first boot as cloud-config. It writes YAML by hand, because machine-controller's plugins lack PyYAML."""

from __future__ import annotations

import re

from .._host.files import File
from .compression import packed
from .first_boot import UNIT, FirstBoot
from .machine import Machine


def text(machine: Machine, boot: FirstBoot) -> str:
    lines = ["#cloud-config"]
    if machine.own_name:
        lines.append(f"hostname: {_quoted(machine.own_name)}")
    if machine.ssh_keys:
        lines += ["ssh_authorized_keys:", *(f"- {_quoted(key)}" for key in machine.ssh_keys)]
    lines += ["write_files:", *(line for file in [*boot.files, boot.unit] for line in _entry(file))]
    return "\n".join([*lines, "runcmd:", f"- [systemctl, enable, --now, {UNIT}]", ""])


def _entry(file: File) -> list[str]:
    lines = [f"- path: {file.path if re.fullmatch(r'[-A-Za-z0-9_./]+', file.path) else _quoted(file.path)}"]
    if file.mode != 0o644:
        lines.append(f"  permissions: '{file.mode:04o}'")
    if content := packed(file.content):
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
