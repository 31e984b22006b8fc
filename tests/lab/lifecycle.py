"""The operations on the lab as a whole. One runs at a time, and each finishes what a killed one left."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from . import cgroups, files, hosts, inventory, machine, network, processes, rootfs, services, snapshots, topologies
from .settings import DEFAULT_HOSTS, INVENTORY, LAB_DIR, LOGS, SOCKETS, SOURCE, STATE, Host, LabError, host


@contextmanager
def _exclusive() -> Iterator[None]:
    machine.require_root()
    # The source folder is the lock, since `clean` removes everything else.
    with files.locked(SOURCE):
        yield


def _each(action: Callable[[Host], None], targets: Iterable[Host]) -> None:
    processes.together(partial(action, target) for target in targets)


def _named(names: Iterable[str]) -> list[Host]:
    return [host(name) for name in dict.fromkeys(names)]


def _existing(names: Iterable[str]) -> list[Host]:
    targets, present = _named(names), hosts.existing()
    if absent := [target.name for target in targets if target not in present]:
        raise LabError(f"there is no host {', '.join(absent)}")
    return targets or present


def _start(targets: list[Host], topology: str = topologies.FLAT, selinux: bool = False) -> None:
    machine.prepare()
    processes.together([rootfs.image, services.build])
    if not network.is_up():
        # Whatever still runs is on a bridge that can no longer be found.
        _each(hosts.kill, hosts.existing())
        processes.kill(lambda: processes.find(*services.JOBS))
        network.start()
    _each(partial(hosts.create, topology=topology, selinux=selinux), targets)
    inventory.write(hosts.existing())
    processes.together([services.start, partial(_each, hosts.boot, targets)])


def _stop() -> None:
    processes.kill(processes.jobs)
    cgroups.remove()
    files.remove(SOCKETS)


def start_services() -> None:
    """Starts the network and the services, and no host."""
    with _exclusive():
        _start([])


def _fitting(names: Iterable[str], topology: str, selinux: bool) -> list[Host]:
    targets = _named(names or DEFAULT_HOSTS)
    for target in targets:
        topologies.wiring(target, topology)
        if selinux and not target.is_virtual_machine:
            raise LabError(f"only a virtual machine can have SELinux, and {target.name} is a container")
    return targets


def up(*names: str, topology: str = topologies.FLAT, selinux: bool = False) -> None:
    """Starts the services and the named hosts. Other hosts, and all disks with their topologies, stay as they are."""
    targets = _fitting(names, topology, selinux)
    with _exclusive():
        _start(targets, topology, selinux)


def fresh(*names: str, topology: str = topologies.FLAT, selinux: bool = False) -> None:
    """Throws away all hosts and what was added to the inventory, and boots the named ones empty."""
    targets = _fitting(names, topology, selinux)
    with _exclusive():
        _each(hosts.destroy, hosts.existing())
        files.remove(INVENTORY)
        _start(targets, topology, selinux)


def save(name: str) -> None:
    """Shuts all hosts down and keeps a copy of their disks, until `down`."""
    with _exclusive():
        if not (targets := hosts.existing()):
            raise LabError("there is no host to save")
        _each(hosts.shut_down, targets)
        snapshots.save(name)


def load(*names: str) -> None:
    """Like `fresh`, but boots the hosts of these snapshots from copies of their disks."""
    with _exclusive():
        sources = {target: name for name in names for target in snapshots.hosts_in(name)}
        _each(hosts.destroy, hosts.existing())
        files.remove(INVENTORY)
        _each(lambda target: snapshots.restore(sources[target], target), sources)
        _start(list(sources))


def discard(*names: str) -> None:
    """Pulls the plug of hosts (default: all), throws their disks away, and takes them out of the inventory."""
    with _exclusive():
        _each(hosts.destroy, _named(names) or hosts.existing())
        inventory.write(hosts.existing())


def poweroff(*names: str) -> None:
    """Shuts hosts down (default: all). They keep their disks and their place in the inventory."""
    with _exclusive():
        _each(hosts.shut_down, _existing(names))


def reboot(*names: str) -> None:
    """Shuts hosts down (default: all), and boots them when all are off."""
    with _exclusive():
        network.namespace()
        targets = _existing(names)
        _each(hosts.shut_down, targets)
        _each(hosts.boot, targets)


def down() -> None:
    """Stops everything and removes the hosts and the services' data. The cache and the exports stay."""
    with _exclusive():
        _stop()
        for folder in (STATE, *LAB_DIR.glob("inventory*"), LOGS):
            files.remove(folder)


def clean() -> None:
    """Stops everything, removes .lab, and fails if anything is left."""
    with _exclusive():
        _stop()
        files.refuse_mounts(LAB_DIR)
        if LAB_DIR.exists():
            # One by one, since .lab itself has no ignored name to be moved to.
            for entry in sorted(LAB_DIR.iterdir()):
                files.remove(entry)
            shutil.rmtree(LAB_DIR)
        if left := leftovers():
            raise LabError("left behind:\n" + "\n".join(left))


def leftovers() -> list[str]:
    """This lab's processes, namespaces, mounts and cgroups on the machine, one a line."""
    pids = sorted({*processes.jobs(), *cgroups.members()})
    namespaces = set()
    for pid in pids:
        for kind in ("net", "mnt", "pid"):
            with suppress(OSError):
                if (name := os.readlink(f"/proc/{pid}/ns/{kind}")) != os.readlink(f"/proc/self/ns/{kind}"):
                    namespaces.add(name)
    return [
        *(f"process {pid} {processes.read(pid, 'comm').strip()}" for pid in pids),
        *(f"namespace {name}" for name in sorted(namespaces)),
        *(f"mount {point}" for point in files.mounts_under(LAB_DIR)),
        *(f"cgroup {group}" for group in cgroups.find()),
    ]
