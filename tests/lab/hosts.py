"""Creates, boots and stops one host, be it a container or a virtual machine."""

import os

from . import cgroups, containers, files, network, processes, remote, topologies, virtual_machines
from .settings import DISKS, Host, host


def existing() -> list[Host]:
    """The hosts that have a disk, running or not."""
    return sorted((host(disk.name) for disk in DISKS.glob("[!.]*")), key=lambda found: found.number)


def is_running(target: Host) -> bool:
    return bool(processes.first(target.id))


def create(target: Host, topology: str = topologies.FLAT, selinux: bool = False) -> None:
    if (DISKS / target.name).exists():
        return
    draft = DISKS / f".{target.name}"
    files.remove(draft)
    if target.is_virtual_machine:
        virtual_machines.create(target, draft, selinux)
    else:
        containers.create(target, draft, topology)
    draft.rename(DISKS / target.name)


def power_on(target: Host) -> None:
    """Clears away what the last boot has left, and starts the next."""
    kill(target)
    (virtual_machines if target.is_virtual_machine else containers).start(target, DISKS / target.name)


def boot(target: Host) -> None:
    """Boots a host unless it runs, and waits until it lets the lab's user in."""
    if not is_running(target):
        power_on(target)

    def ready() -> bool:
        return network.listens(target.address, 22) and remote.ssh(target.name, "true", check=False).returncode == 0

    processes.await_ready(target.id, ready, 300 if target.is_virtual_machine else 120)
    if os.environ.get("LAB_BYTECODE_CACHE"):
        # Python compiles the cache's own code at its first start, which a test would take for a run's change.
        remote.ssh(target.name, "sudo", "python3", "-c", "")


def shut_down(target: Host) -> None:
    """Has systemd stop every unit. A host that takes too long is killed."""
    try:
        if is_running(target):
            (virtual_machines if target.is_virtual_machine else containers).press_power_button(target)
    finally:
        kill(target)


def kill(target: Host) -> None:
    """Pulls the plug. The shared SSH connections go too, or the next run would wait on a dead one."""
    processes.kill(lambda: processes.find(target.id, f"ssh-{target.address}", f"ssh-lab-{target.address}"))
    if not target.is_virtual_machine:
        network.unplug(target)
    cgroups.remove(target.id)


def destroy(target: Host) -> None:
    kill(target)
    files.remove(DISKS / target.name)
