"""Finds the programs of a cluster that kubeadm or kubespray built, as they run now. It changes nothing."""

from __future__ import annotations

import glob
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from .._base import paths
from .._host import files, state
from . import processes

ETCD, APISERVER = "etcd", "kube-apiserver"
CONTROLLER_MANAGER, SCHEDULER = "kube-controller-manager", "kube-scheduler"
KUBELET, CONTAINERD = "kubelet", "containerd"
STATIC_PODS = (ETCD, APISERVER, CONTROLLER_MANAGER, SCHEDULER)
# On a worker of kubespray's, one of these static pods leads to the API servers.
BALANCERS = ("nginx-proxy", "haproxy")
UNITS = (ETCD, KUBELET, CONTAINERD)
MANIFESTS = f"{paths.KUBERNETES}/manifests"
# A static pod's UID is a hash. That of any other pod has dashes, so no workload can pass for a static pod.
_IN_STATIC_POD = re.compile(r"kubepods.*pod[0-9a-f]{32}\b")


@dataclass(frozen=True)
class Program:
    name: str
    pid: int
    # These are the words after the program's own name.
    args: list[str] = field(default_factory=list, repr=False)
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    # A program that is no static pod runs as the unit NAME.service.
    is_static_pod: bool = False

    @property
    def flags(self) -> dict[str, list[str]]:
        """Returns the values of each flag in their order. etcd's include those of its environment."""
        found: dict[str, list[str]] = {}
        for word, following in zip(self.args, [*self.args[1:], "-"]):
            if word.startswith("-"):
                name, has_value, value = word.lstrip("-").partition("=")
                value = value if has_value else "true" if following.startswith("-") else following
                found.setdefault(name.replace("_", "-"), []).append(value)
        for variable, value in self.environment.items() if self.name == ETCD else ():
            if variable.startswith("ETCD_"):
                found.setdefault(variable.removeprefix("ETCD_").lower().replace("_", "-"), [value])
        return found

    def flag(self, name: str, default: str = "") -> str:
        return self.flags.get(name, [default])[-1]

    def path(self, named: str) -> str:
        """Returns a path at which this host finds the file that the program knows as `named`, while it runs."""
        return f"/proc/{self.pid}/root{named}" if self.is_static_pod else named


def running() -> dict[str, Program]:
    """Returns those programs by name that run here and are not this collection's."""
    found = static_pods()
    for name in UNITS:
        if not state.exists(name) and (process := processes.of_unit(f"{name}.service")):
            found.setdefault(name, _program(name, process.pid, is_static_pod=False))
    return found


def static_pods(names: tuple[str, ...] = STATIC_PODS) -> dict[str, Program]:
    found = {}
    for folder in glob.glob("/proc/[0-9]*"):
        with suppress(OSError):
            name = os.path.basename((files.read(f"{folder}/cmdline") or "").partition("\0")[0])
            if name in names and _IN_STATIC_POD.search(files.read(f"{folder}/cgroup") or ""):
                found[name] = _program(name, int(os.path.basename(folder)), is_static_pod=True)
    return found


def manifest_path(name: str) -> str:
    """Returns the path of a static pod's manifest, or "" if it has none."""
    return next(filter(os.path.exists, (f"{MANIFESTS}/{name}.{suffix}" for suffix in ("yaml", "yml"))), "")


def _program(name: str, pid: int, is_static_pod: bool) -> Program:
    args, variables = ((files.read(f"/proc/{pid}/{part}") or "").split("\0")[:-1] for part in ("cmdline", "environ"))
    environment = {key: value for key, _, value in (variable.partition("=") for variable in variables)}
    return Program(name, pid, args[1:], environment, is_static_pod)
