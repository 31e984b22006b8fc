"""Gives each host a cgroup tree of its own, for its systemd and its kubelet to manage."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from . import processes
from .settings import LAB_ID, LabError

ROOT = Path("/sys/fs/cgroup")
_JOIN = 'until [ "$1" = -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"'


def _children_v1(name: str) -> list[Path]:
    """A child of the caller's cgroup in each hierarchy, so that the caller's limits hold."""
    made = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, own = line.split(":", 2)
        parent = ROOT / (controllers.removeprefix("name=") or "unified") / own.lstrip("/")
        if not parent.is_dir():
            continue
        child = parent / name
        child.mkdir()
        if "cpuset" in controllers.split(","):
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (child / setting).write_text((parent / setting).read_text())
            (child / "cgroup.clone_children").write_text("1")
        made.append(child)
    return made


def _child_v2(name: str) -> Path:
    """A child of the root: the caller's cgroup has processes, so it cannot hand controllers down."""
    available = (ROOT / "cgroup.controllers").read_text().split()
    try:
        (ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{controller}" for controller in available))
    except OSError as error:
        raise LabError(f"cannot delegate the controllers of {ROOT}: {error.strerror}") from error
    (ROOT / name).mkdir()
    return ROOT / name


def create(host: str) -> list[str | Path]:
    """Returns the words that, put before a command, run it in new cgroups."""
    name = f"{LAB_ID}-{host}.{secrets.token_hex(3)}"
    if not (ROOT / "cgroup.controllers").exists():
        groups = _children_v1(name)
    elif Path("/run/systemd/system").is_dir():
        return ["systemd-run", "--quiet", "--scope", "--collect", f"--unit={name}.scope", "--property=Delegate=yes"]
    else:
        groups = [_child_v2(name)]
    return ["sh", "-c", _JOIN, "sh", *groups, "--"]


def find(host: str | None = None) -> list[Path]:
    """The top cgroups of a host, or of all. They are searched for, since their place depends on who booted it."""
    prefix = f"{LAB_ID}-{host}." if host else f"{LAB_ID}-"
    found = []
    for folder, children, _ in os.walk(ROOT):
        found += [Path(folder, child) for child in children if child.startswith(prefix)]
        children[:] = [child for child in children if not child.startswith("boatyard-")]
    return found


def _trees(host: str | None) -> list[Path]:
    return [Path(folder) for top in find(host) for folder, _, _ in os.walk(top, topdown=False)]


def members(host: str | None = None) -> set[int]:
    pids: set[int] = set()
    for group in _trees(host):
        with suppress(OSError):
            pids.update(map(int, (group / "cgroup.procs").read_text().split()))
    return pids - {0}


def remove(host: str | None = None) -> None:
    """Kills the members and removes the cgroups."""
    for group in _trees(host):
        # On cgroup v1, a paused container does not die.
        if (state := group / "freezer.state").exists():
            with suppress(OSError):
                state.write_text("THAWED")
    processes.kill(lambda: members(host))

    def removed() -> bool:
        for group in _trees(host):
            with suppress(OSError):
                group.rmdir()
        return not find(host)

    if not processes.wait(removed, 30):
        raise LabError(f"cannot remove the cgroup {find(host)[0]}")
