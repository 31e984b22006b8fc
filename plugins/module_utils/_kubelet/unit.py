"""Adds flags and files to the kubelet of a host, whoever installed it: this collection, kubeadm or EKS."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._base import addresses, paths
from .._base.errors import Failure, InvalidInput
from .._base.versions import Version, version
from .._host import commands, files, systemd, units
from .._host.component import Component
from .._host.files import HEADER, File
from .._host.health import Health

UNIT = systemd.KUBELET
# Each purpose has a variable at the end of the kubelet's command, and a drop-in that sets it.
HOOKS = {"providers": "BOATYARD_PROVIDER_ARGS", "auth": "BOATYARD_AUTH_ARGS"}
# The kubelet reports healthy before its container manager has started, and many settings fail only there.
SETTLE_SECONDS = 3


@dataclass(frozen=True)
class Kubelet:
    installed: bool = False
    # The running process's arguments, including those of our drop-ins. The list is empty while the kubelet is stopped.
    args: list[str] = field(default_factory=list)
    version: Version | None = None
    config: str = ""
    # The ExecStart of its unit and of other people's drop-ins, without ours.
    command: str = ""

    def flag(self, name: str) -> str:
        value = ""
        for arg, following in zip(self.args, [*self.args[1:], ""]):
            if arg.startswith(f"--{name}="):
                value = arg.partition("=")[2]
            elif arg == f"--{name}":
                value = "true" if following.startswith("-") or not following else following
        return value


def find_kubelet() -> Kubelet:
    if not systemd.status(UNIT).installed:
        return Kubelet()
    pid = commands.run("systemctl", "show", "--property=MainPID", "--value", UNIT).strip()
    args = (files.read(f"/proc/{pid}/cmdline") or "").split("\0")[1:-1]
    command = own_command(commands.run("systemctl", "cat", UNIT))
    program = f"/proc/{pid}/exe" if args else command.lstrip("@-:+!").split(" ")[0]
    is_kubelet = os.path.basename(os.path.realpath(program)).startswith("kubelet")
    try:
        found = version(commands.attempt(program, "--version").stdout.rpartition(" ")[2]) if is_kubelet else None
    except InvalidInput:
        found = None
    config = Kubelet(args=args).flag("config")
    return Kubelet(True, args, found, (config and files.read(config)) or "", command)


def own_command(unit_files: str) -> str:
    """Finds ExecStart without our drop-ins in `systemctl cat`, where a comment with its path precedes each file."""
    theirs = (
        text
        for text in re.split(r"^(?=# /)", unit_files, flags=re.M)
        if HEADER not in text or ".d/" not in text.partition("\n")[0]
    )
    lines = re.sub(r"[ \t]*\\\n\s*", " ", re.sub(r"^\s*[#;].*\n", "", "\n".join(theirs), flags=re.M))
    return str(["", *re.findall(r"^\s*ExecStart\s*=(.*)$", lines, re.M)][-1]).strip()


def drop_in(purpose: str, kubelet: Kubelet, args: Sequence[str], files: Sequence[File] = ()) -> Component:
    """Returns the component of a drop-in that adds `args`. With no args and no files, it removes the drop-in."""
    lines = []
    if args:
        # systemd splits the variable into words again, and honours quotes when it does.
        words = (arg if units.quote(arg) == arg else '"' + re.sub(r'[\\"]', r"\\\g<0>", arg) + '"' for arg in args)
        lines = ["[Service]", "Environment=" + units.quote(f"{HOOKS[purpose]}={' '.join(words)}")]
        if kubelet.installed and HOOKS[purpose] not in kubelet.command:
            if not re.match(r"[@\-:+!]*\S*kubelet\S*(?: |$)", kubelet.command):
                raise Failure(f"{UNIT} starts the kubelet through another program, so no flag can be added to it")
            lines += [
                "ExecStart=",
                " ".join([f"ExecStart={kubelet.command}", *(f"${hook}" for hook in HOOKS.values())]),
            ]
    drop_in = File(f"{paths.UNITS}/{UNIT}.d/zz-boatyard-{purpose}.conf", HEADER + "\n".join(lines) + "\n")
    return Component(
        f"kubelet-{purpose}",
        files=[*files, *([drop_in] if args else [])],
        health=_health(kubelet),
        drop_in_for=UNIT,
    )


def _health(kubelet: Kubelet) -> Health:
    config = re.sub(r"#[^\r\n]*", "", kubelet.config)

    def setting(flag: str, key: str, default: str) -> str:
        in_config = re.search(rf"""\b{key}["']?\s*:[ \t]*["']?(?!null)([\w.:]+)""", config)
        return kubelet.flag(flag) or (in_config[1] if in_config else default)

    host = addresses.reachable_at(setting("healthz-bind-address", "healthzBindAddress", "127.0.0.1"))
    port = setting("healthz-port", "healthzPort", "10248")
    # With the health endpoint turned off, the only check is that the kubelet stays up.
    url = "" if port == "0" else f"http://{addresses.host_port(host, port)}/healthz"
    return Health(url, path="/", settle=SETTLE_SECONDS)
