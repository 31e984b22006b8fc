"""Runs commands on the hosts, and on the machine within the lab's network."""

import os
import shlex
import subprocess
from pathlib import Path

from . import network, processes
from .services import TOOL_LINKS
from .settings import CHECKOUT, DISKS, INVENTORY, KNOWN_HOSTS, SOCKETS, SSH_KEY, SSH_USER, LabError, host

SSH_OPTIONS = (
    *("-F", "/dev/null", "-o", f'UserKnownHostsFile="{KNOWN_HOSTS}"', "-o", "StrictHostKeyChecking=yes"),
    *("-o", "IdentitiesOnly=yes", "-o", "UpdateHostKeys=no", "-o", "ServerAliveInterval=15"),
)
Completed = subprocess.CompletedProcess[str]


class CommandError(subprocess.CalledProcessError):
    """Says what the command printed, which is what a failed test needs to show."""

    def __str__(self) -> str:
        return "\n".join(filter(None, [super().__str__(), self.stdout, self.stderr]))


def _enter() -> list[str]:
    # Not `ip netns exec`, whose private mount namespace would hide later changes to the lab.
    return ["nsenter", f"--net={network.namespace()}"]


def ssh_command(name: str, *words: str) -> list[str]:
    """As with ssh itself, the host's shell splits and expands the words."""
    address, enter = host(name).address, _enter()
    if not (DISKS / name).exists():
        raise LabError(f"there is no host {name}: boot it with `tests/lab/lab up {name}`")
    options: tuple[str, ...] = ("-i", str(SSH_KEY), "-o", "BatchMode=yes", "-o", "ConnectTimeout=10")
    # A test runs hundreds of commands. Its connection is not Ansible's, so that a playbook still has to make its own.
    SOCKETS.mkdir(mode=0o700, exist_ok=True)
    options += ("-o", "ControlMaster=auto", "-o", "ControlPersist=60", "-o", f"ControlPath={SOCKETS}/lab-%h")
    return [*enter, "ssh", *SSH_OPTIONS, *options, "--", f"{SSH_USER}@{address}", *words]


def run_command(*argv: str | Path) -> list[str]:
    """To be started outside the lab's network, where tools/env can install what it lacks."""
    return [str(CHECKOUT / "tools/env"), *_enter(), "--", *map(str, argv)]


def environment() -> dict[str, str]:
    # The machine's proxy cannot be reached from the lab.
    inherited = {k: v for k, v in os.environ.items() if k.lower() not in ("http_proxy", "https_proxy", "all_proxy")}
    return {
        **inherited,
        **processes.marked("run"),
        "ANSIBLE_INVENTORY": str(INVENTORY),
        "PATH": f"{TOOL_LINKS}:{processes.search_path()}",
    }


def _capture(command: list[str], shown: object, check: bool, input: str | None, timeout: float | None) -> Completed:
    with network.outside():
        done = subprocess.run(
            command, env=environment(), input=input or "", capture_output=True, text=True, timeout=timeout
        )
    if check and done.returncode:
        raise CommandError(done.returncode, str(shown), done.stdout, done.stderr)
    return done


def ssh(
    name: str, *argv: str | Path, check: bool = True, input: str | None = None, timeout: float | None = None
) -> Completed:
    """Runs a command on a host as the lab's user. Each argument arrives as it is."""
    line = shlex.join(map(str, argv))
    return _capture(ssh_command(name, line), f"{name}: {line}", check, input, timeout)


def run(*argv: str | Path, check: bool = True, input: str | None = None, timeout: float | None = None) -> Completed:
    """Runs a command in the lab's network, with its inventory and tools."""
    return _capture(run_command(*argv), shlex.join(map(str, argv)), check, input, timeout)


def play_command(playbook: str | Path, *arguments: str | Path) -> list[str | Path]:
    # Named as well as in the environment, so that a further -i adds to it.
    return ["ansible-playbook", "--inventory", INVENTORY, playbook, *arguments]


def play(playbook: str | Path, *arguments: str | Path, check: bool = True, timeout: float | None = None) -> Completed:
    return run(*play_command(playbook, *arguments), check=check, timeout=timeout)
