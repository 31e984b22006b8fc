"""Removes what Cilium's pods have put on a node, for `reset`. Cilium's own cleanup is only in its image.

Its BPF programs and maps stay until a reboot. A program on the host's link that has lost its maps drops packets, so
removing them could cut the host off.
"""

from __future__ import annotations

import glob
import os
import socket
from functools import partial

from .._base import paths
from .._base.errors import Warn
from .._host import commands, mounts
from .._host.files import Changes

_RUNTIME = "/run/cilium"
_FILES = (
    f"{paths.CNI_CONFIG}/05-cilium.conflist",
    # Cilium renames the configs of other networks in this way.
    f"{paths.CNI_CONFIG}/10-boatyard*.cilium_bak",
    f"{paths.CNI_BIN}/cilium-cni",
    "/etc/sysctl.d/99-zzz-override_cilium.conf",
)


def remove(changes: Changes, warn: Warn) -> list[str]:
    """Deletes the links, unmounts the cgroups, and returns the paths to delete. The pods must have ended."""
    links = _links()
    for link in links:
        changes.act(f"delete the link {link}", partial(_delete_link, link))
    if mounted := mounts.below([f"{os.path.realpath(_RUNTIME)}/"]):
        changes.act(f"unmount {', '.join(mounted)}", partial(mounts.unmount, mounted))
    found = [path for pattern in (_RUNTIME, *_FILES) for path in sorted(glob.glob(pattern))]
    if links or _RUNTIME in found:
        warn("Cilium's BPF programs and routing and firewall rules stay in the kernel; reboot before the next use")
    return found


def _links() -> list[str]:
    """The pods' own links go with their namespaces. Other names that start with lxc may be those of LXC."""
    return sorted(name for _, name in socket.if_nameindex() if name.startswith("cilium_") or name == "lxc_health")


def _delete_link(link: str) -> None:
    # One end of a veth pair goes with the other.
    if link in _links():
        commands.run("ip", "link", "delete", link)
