"""Creates, boots and stops a host that is a container of systemd-nspawn."""

import os
import signal
import sys
import uuid
from pathlib import Path

from . import cgroups, files, network, processes, rootfs
from .settings import BERTH, CHECKOUT, LAB_ID, SOURCE, SSH_HOST_KEY, SSH_KEY, SSH_USER, Host, LabError

# systemd-nspawn ends with 133 when its host reboots. This shell stays outside the host's cgroups, which then go.
_SUPERVISE = 'python=$1 name=$2; shift 2; "$@"; [ $? != 133 ] || exec "$python" -m tests.lab.restart "$name"'


def create(target: Host, folder: Path, topology: str) -> None:
    etc = folder / "upper/etc"
    for made in (folder / "root", folder / "work", folder / "upper", etc, etc / "ssh", etc / "ssh/sshd_config.d"):
        made.mkdir(parents=True)
        made.chmod(0o755)
    # A link, so that the disk stays on the image that it was made from.
    files.link(folder / "image", rootfs.image())
    # It is kept with the disk, so it outlasts a reboot and is part of a snapshot.
    files.write(folder / "topology", topology)
    files.write(etc / "hostname", f"{target.name}\n")
    files.write(etc / "hosts", f"127.0.0.1 localhost\n127.0.1.1 {target.name}\n::1 localhost ip6-localhost\n")
    files.write(etc / "machine-id", f"{uuid.uuid4().hex}\n", 0o444)
    files.write(etc / "ssh/lab_key", SSH_HOST_KEY.read_text(), 0o600)
    files.write(etc / f"ssh/{SSH_USER}.keys", SSH_KEY.with_suffix(".pub").read_text())
    files.write(etc / "ssh/sshd_config.d/keys.conf", rootfs.AUTHORIZED_KEYS)
    # Never for the benchmarks, whose hosts must cost what real ones do.
    if os.environ.get("LAB_BYTECODE_CACHE"):
        for python in rootfs.image().glob("etc/python3.*"):
            (etc / python.name).mkdir(0o755)
            files.write(etc / python.name / "sitecustomize.py", (SOURCE / "bytecode_cache.py").read_text())


def start(target: Host, folder: Path) -> None:
    with network.plugged_in(target, (folder / "topology").read_text()):
        launcher = ("unshare", "--mount", "sh", SOURCE / "boot.sh", folder, f"{LAB_ID}-{target.id}")
        supervisor = ("sh", "-c", _SUPERVISE, "sh", sys.executable, target.name)
        env = {"PYTHONPATH": str(CHECKOUT), "LAB_BERTH": BERTH}
        processes.spawn(target.id, *supervisor, *cgroups.create(target.id), *launcher, env=env)


def press_power_button(target: Host) -> None:
    """Returns when systemd has stopped every unit."""
    processes.send(processes.find(target.id), signal.SIGTERM)

    def units_stopped() -> bool:
        names = (processes.read(pid, "comm") for pid in cgroups.members(target.id))
        return not processes.first(target.id) or any(name.startswith("systemd-shutdow") for name in names)

    if not processes.wait(units_stopped, 180):
        raise LabError(f"{target.name} did not shut down in 180 s")
    # systemd would now wait 90 s for the containers that ignore its SIGTERM.
    processes.wait(lambda: not processes.first(target.id), 2)
