"""Kernel modules, sysctls and swap, for now and for the next boot."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from .._base import paths
from .._base.errors import Failure
from . import commands, files
from .files import HEADER, Changes, File

SWAP_UNIT = "boatyard-swapoff.service"

# A module that is built into the kernel may have no entry in /sys/module.
_PROC_ENTRIES = {"br_netfilter": "/proc/sys/net/bridge", "nf_conntrack": "/proc/sys/net/netfilter/nf_conntrack_count"}
_SWAPOFF = f"""{HEADER}[Unit]
Description=Turn swap off for the kubelet
After=swap.target
Before=kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/sbin/swapoff --all
"""
SWAP_FILE = File(f"{paths.UNITS}/{SWAP_UNIT}", _SWAPOFF)


def modules_file(names: list[str]) -> File:
    return File("/etc/modules-load.d/boatyard.conf", HEADER + "".join(f"{name}\n" for name in names))


def sysctl_file(settings: Mapping[str, str]) -> File:
    # The name sorts after 99-sysctl.conf, where hardening guides turn forwarding off.
    lines = "".join(f"{name} = {value}\n" for name, value in _in_order(settings))
    return File("/etc/sysctl.d/99-z-boatyard.conf", HEADER + lines)


def missing_modules(names: list[str]) -> list[str]:
    return [name for name in names if not _is_loaded(name) and commands.attempt("modinfo", "--", name).returncode != 0]


def extra_modules_package(release: str) -> str:
    """Returns the RHEL family's package with the less common modules of exactly this kernel."""
    build, _, variant = release.partition("+")
    name = "-".join(filter(None, ["kernel", "uek" if "uek" in build else "", variant]))
    return f"{name}-modules-extra-{build}"


def ensure_modules(names: list[str], changes: Changes) -> None:
    changes.write(modules_file(names))
    for name in names:
        if not _is_loaded(name):
            changes.act(f"load kernel module {name}", partial(commands.run, "modprobe", "--", name))


def ensure_sysctls(exact: Mapping[str, str], floors: Mapping[str, int], changes: Changes) -> None:
    raised = {name: str(max(floor, int(_sysctl(name) or 0))) for name, floor in floors.items()}
    wanted = {**raised, **exact}
    for name, value in _in_order(wanted):
        if (_sysctl(name) or "").split() != value.split():
            changes.act(f"set {name} to {value}", partial(_set_sysctl, name, value))
    changes.write(sysctl_file(wanted))


def _in_order(settings: Mapping[str, str]) -> list[tuple[str, str]]:
    # Turning IPv6 forwarding on drops the advertised default route of each link whose accept_ra is not yet 2.
    return sorted(settings.items(), key=lambda pair: (not pair[0].endswith("accept_ra"), pair[0]))


def ensure_swap(disable: bool, changes: Changes) -> None:
    """Turns swap off now and, with a unit, at boot. That leaves fstab alone and covers zram and swap partitions."""
    unit, link = SWAP_FILE.path, f"{paths.UNITS}/multi-user.target.wants/{SWAP_UNIT}"
    if not disable:
        changes.remove(link)
        changes.remove(unit)
        return
    changes.write(SWAP_FILE)
    changes.link(link, unit)
    if len((files.read("/proc/swaps") or "").splitlines()) > 1:
        changes.act("turn swap off", partial(commands.run, "swapoff", "--all", timeout=1800))


def _is_loaded(name: str) -> bool:
    name = name.replace("-", "_")
    if os.path.exists(f"/sys/module/{name}") or os.path.exists(_PROC_ENTRIES.get(name, "")):
        return True
    built_in = files.read(f"/lib/modules/{os.uname().release}/modules.builtin") or ""
    return name in (files.read("/proc/filesystems") or "").split() or f"/{name}.ko" in built_in.replace("-", "_")


def _sysctl_path(name: str) -> str:
    return "/proc/sys/" + name.translate(str.maketrans("./", "/."))


def _sysctl(name: str) -> str | None:
    return files.read(_sysctl_path(name))


def _set_sysctl(name: str, value: str) -> None:
    try:
        Path(_sysctl_path(name)).write_text(f"{value}\n")
    except OSError as error:
        raise Failure(f"cannot set the sysctl {name} to {value}: {error.strerror}") from error
