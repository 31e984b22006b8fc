"""Creates, boots and stops one host."""

import os
import signal
import uuid

from . import cgroups, files, network, processes, remote, rootfs, topologies
from .settings import DISKS, LAB_ID, SOURCE, SSH_HOST_KEY, SSH_KEY, SSH_USER, Host, LabError, host


def existing() -> list[Host]:
    """The hosts that have a disk, running or not."""
    return sorted((host(disk.name) for disk in DISKS.glob("[!.]*")), key=lambda found: found.number)


def is_running(target: Host) -> bool:
    return bool(processes.first(target.id))


def create(target: Host, topology: str = topologies.FLAT) -> None:
    if (DISKS / target.name).exists():
        return
    draft = DISKS / f".{target.name}"
    files.remove(draft)
    etc = draft / "upper/etc"
    for folder in (draft / "root", draft / "work", draft / "upper", etc, etc / "ssh", etc / "ssh/sshd_config.d"):
        folder.mkdir(parents=True)
        folder.chmod(0o755)
    # A link, so that the disk stays on the image that it was made from.
    files.link(draft / "image", rootfs.image())
    files.write(draft / "topology", topology)
    files.write(etc / "hostname", f"{target.name}\n")
    files.write(etc / "hosts", f"127.0.0.1 localhost\n127.0.1.1 {target.name}\n::1 localhost ip6-localhost\n")
    files.write(etc / "machine-id", f"{uuid.uuid4().hex}\n", 0o444)
    files.write(etc / "ssh/lab_key", SSH_HOST_KEY.read_text(), 0o600)
    files.write(etc / f"ssh/{SSH_USER}.keys", SSH_KEY.with_suffix(".pub").read_text())
    files.write(etc / "ssh/sshd_config.d/keys.conf", "AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/%u.keys\n")
    # Never for the benchmarks, whose hosts must cost what real ones do.
    if os.environ.get("LAB_BYTECODE_CACHE"):
        for python in rootfs.image().glob("etc/python3.*"):
            (etc / python.name).mkdir(0o755)
            files.write(etc / python.name / "sitecustomize.py", (SOURCE / "bytecode_cache.py").read_text())
    draft.rename(DISKS / target.name)


def _topology_of(target: Host) -> str:
    """It is kept with the disk, so it outlasts a reboot and is part of a snapshot."""
    path = DISKS / target.name / "topology"
    return path.read_text() if path.exists() else topologies.FLAT


def boot(target: Host) -> None:
    """Boots a host unless it runs, and waits until it lets the lab's user in."""
    if not is_running(target):
        kill(target)
        with network.plugged_in(target, _topology_of(target)):
            launcher = ("unshare", "--mount", "sh", SOURCE / "boot.sh", DISKS / target.name, f"{LAB_ID}-{target.id}")
            processes.spawn(target.id, *cgroups.create(target.id), *launcher)

    def ready() -> bool:
        return network.listens(target.address, 22) and remote.ssh(target.name, "true", check=False).returncode == 0

    processes.await_ready(target.id, ready)
    if os.environ.get("LAB_BYTECODE_CACHE"):
        # Python compiles the cache's own code at its first start, which a test would take for a run's change.
        remote.ssh(target.name, "sudo", "python3", "-c", "")


def shut_down(target: Host) -> None:
    """Has systemd stop every unit, as the power button does."""
    processes.send(processes.find(target.id), signal.SIGTERM)

    def units_stopped() -> bool:
        names = (processes.read(pid, "comm") for pid in cgroups.members(target.id))
        return not is_running(target) or any(name.startswith("systemd-shutdow") for name in names)

    in_time = processes.wait(units_stopped, 180)
    # systemd would now wait 90 s for the containers that ignore its SIGTERM.
    processes.wait(lambda: not is_running(target), 2)
    kill(target)
    if not in_time:
        raise LabError(f"{target.name} did not shut down in 180 s and was killed")


def kill(target: Host) -> None:
    """Pulls the plug. The shared SSH connections go too, or the next run would wait on a dead one."""
    processes.kill(lambda: processes.find(target.id, f"ssh-{target.address}", f"ssh-lab-{target.address}"))
    cgroups.remove(target.id)


def destroy(target: Host) -> None:
    kill(target)
    files.remove(DISKS / target.name)
