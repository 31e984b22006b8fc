"""Gives our binaries and folders the labels that container-selinux expects, so that SELinux can stay enforcing."""

from __future__ import annotations

import os

from .._base import paths
from . import commands, files

TYPES = {
    f"{paths.RELEASES}/(containerd|runc)/[^/]+/bin/.*": "container_runtime_exec_t",
    f"{paths.RELEASES}/kubernetes/[^/]+/bin/kubelet": "kubelet_exec_t",
}
FOLDERS = [paths.KUBERNETES, "/var/lib/kubelet", "/var/lib/containerd", "/etc/containerd", "/opt/cni", "/etc/cni"]


def inputs() -> list[object]:
    """Returns a value that changes when there is something new to label."""
    found = (f"{folder}/{name}" for folder, _, names in os.walk(paths.RELEASES) for name in names)
    return [TYPES, sorted(path for path in found if "/bin/" in path)]


def label() -> None:
    for pattern, kind in TYPES.items():
        if commands.attempt("semanage", "fcontext", "--add", "--type", kind, pattern).returncode != 0:
            commands.run("semanage", "fcontext", "--modify", "--type", kind, pattern)
    for folder in FOLDERS:
        files.make_folders(folder)
    # This is not recursive, because what is below these belongs to running pods, and new files inherit the label.
    commands.run("restorecon", *FOLDERS)
    commands.run("restorecon", "-R", paths.RELEASES)
