"""Finds the files by which kubeadm, kubespray or a package starts each program, or could change it later."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping

from ...._base import paths
from ...._host import commands, files, systemd, units
from ...._kubeadm import programs
from ...._kubeadm.programs import APISERVER, BALANCERS, CONTAINERD, ETCD, KUBELET, Program

# kubespray's timer would renew certificates that are no longer its own.
RENEWAL_TIMER = "k8s-certs-renew.timer"
# The package kubeadm has this drop-in, which would replace the command of our unit.
KUBEADM_DROP_IN = f"{paths.UNITS}/kubelet.service.d/10-kubeadm.conf"
_ROOTS_KUBECONFIG = "/root/.kube/config"
# runc and the shim are not among these, since running containers still call them by their paths.
_COMMANDS = {
    ETCD: ("etcd", "etcdctl", "etcdutl"),
    APISERVER: ("kubectl",),
    KUBELET: ("kubelet", "kubeadm"),
    CONTAINERD: ("containerd", "ctr"),
}
_SETTINGS = {
    ETCD: ("/etc/etcd.env", "/etc/default/etcd"),
    KUBELET: (
        *(f"/var/lib/kubelet/{name}" for name in ("kubeadm-flags.env", "config.yaml", "instance-config.yaml")),
        *(f"{paths.KUBERNETES}/{name}" for name in ("kubelet.env", "kubelet-config.yaml", "kubeadm-config.yaml")),
        *(f"{paths.KUBERNETES}/{name}" for name in ("kubelet.conf", "bootstrap-kubelet.conf")),
        *("/etc/default/kubelet", "/etc/sysconfig/kubelet"),
    ),
}


def by_program(running: Mapping[str, Program]) -> dict[str, list[str]]:
    found = {name: _of_program(program) for name, program in running.items()}
    found.update({name: [path] for name in BALANCERS if (path := programs.manifest_path(name))})
    if systemd.status(RENEWAL_TIMER).installed:
        found[RENEWAL_TIMER] = [*_of_unit(RENEWAL_TIMER), *_of_unit(RENEWAL_TIMER.replace(".timer", ".service"))]
    return {name: sorted(filter(os.path.lexists, set(listed))) for name, listed in found.items()}


def masks(their_files: list[str]) -> list[str]:
    """Returns where a link to /dev/null keeps a drop-in without effect, should its package install it again."""
    of_packages = (path for path in their_files if ".service.d/" in path and path.startswith(("/usr/", "/lib/")))
    return [f"{paths.UNITS}/{'/'.join(path.split('/')[-2:])}" for path in of_packages]


def is_copy_of(admin: str, kubeconfig: str) -> bool:
    """A copy may name another server or have an older certificate, but has no other cluster or user."""
    identity = re.compile(r"""(?:certificate-authority-data|\bname)["']?:[ \t]*["']?([\w+/=@.-]+)""")
    return bool(kubeconfig) and identity.findall(kubeconfig) == identity.findall(admin)


def _of_program(program: Program) -> list[str]:
    name, folders = program.name, (paths.COMMANDS, paths.SYSTEM_COMMANDS)
    found = [programs.manifest_path(name)] if program.is_static_pod else _of_unit(f"{name}.service")
    found += [f"{folder}/{command}" for folder in folders for command in _COMMANDS.get(name, ())]
    # A copy of admin.conf gives way to our link, which follows renewals and rotations.
    admin = files.read(f"{paths.KUBERNETES}/admin.conf") or ""
    if name == APISERVER and is_copy_of(admin, files.read(_ROOTS_KUBECONFIG) or ""):
        found.append(_ROOTS_KUBECONFIG)
    return [*found, *_SETTINGS.get(name, ())]


def _of_unit(unit: str) -> list[str]:
    drop_ins = commands.run("systemctl", "show", "--property=DropInPaths", "--value", unit).split()
    links = (link for kind in ("wants", "requires") for link in glob.glob(f"{paths.UNITS}/*.{kind}/{unit}"))
    return [
        systemd.status(unit).path,
        # A unit in /etc hides that of a package, which would take its place.
        *(f"{folder}/{unit}" for folder in ("/usr/local/lib/systemd/system", "/usr/lib/systemd/system")),
        *(path for path in drop_ins if f"/{unit}.d/" in path),
        *(link for link in links if units.TARGET not in link),
    ]
