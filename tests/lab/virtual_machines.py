"""Creates, boots and stops a host that has a kernel of its own, under QEMU."""

import socket
import uuid
from pathlib import Path

from . import files, network, processes, qemu, vm_image
from .processes import call
from .settings import SOCKETS, Host, LabError

_EMULATED_KERNEL = "mitigations=off nokaslr tsc=reliable nowatchdog"


def variables() -> dict[str, object]:
    """Takes back what the inventory sets for containers, and gives an emulated host its time."""
    for_emulation = {} if qemu.has_kvm() else {"ansible_timeout": 60, "kube_timeout_factor": 4}
    return {"containerd_restrict_oom_score_adj": False, "proxy_extra_args": {}, **for_emulation}


def create(target: Host, folder: Path, selinux: bool) -> None:
    image, create_disk = vm_image.image(), (*qemu.program("qemu-img"), "create")
    folder.mkdir(parents=True)
    # A link, so that the disk keeps the kernel that its modules belong to.
    files.link(folder / "image", image)
    call(*create_disk, "-f", "qcow2", "-F", "raw", "-b", image / "disk.raw", folder / "disk.qcow2")
    call(*create_disk, "-f", "raw", folder / "swap.raw", "512M")
    call("mkswap", folder / "swap.raw")
    security = "security=selinux enforcing=1" if selinux else "security=apparmor"
    files.write(folder / "cmdline", f"systemd.hostname={target.name} systemd.machine_id={uuid.uuid4().hex} {security}")


def _monitor(target: Host) -> Path:
    return SOCKETS / f"{target.id}.monitor"


def start(target: Host, folder: Path) -> None:
    kernel_flags = f"root=/dev/vda console=ttyS0 quiet {(folder / 'cmdline').read_text()}"
    # QEMU's options take a comma for the end of a path, unless it is doubled.
    disks = str(folder).replace(",", ",,")
    command = (
        *(*qemu.machine(), "-smp", "2", "-m", "3072"),
        *("-kernel", folder / "image/kernel", "-initrd", folder / "image/initramfs"),
        *("-append", kernel_flags if qemu.has_kvm() else f"{kernel_flags} {_EMULATED_KERNEL}"),
        *("-drive", f"file={disks}/disk.qcow2,format=qcow2,if=virtio,cache=unsafe"),
        *("-drive", f"file={disks}/swap.raw,format=raw,if=virtio,cache=unsafe"),
        # QEMU's own networking would be a way out of the lab.
        *("-netdev", f"tap,id=lab,ifname={target.id},script=no,downscript=no"),
        *("-device", f"virtio-net-pci,netdev=lab,mac={target.mac_address},romfile="),
        *("-device", "virtio-rng-pci", "-monitor", f"unix:{_monitor(target)},server,nowait"),
    )
    SOCKETS.mkdir(mode=0o700, exist_ok=True)
    network.add_tap(target)
    with network.inside():
        processes.spawn(target.id, *command)


def press_power_button(target: Host) -> None:
    """Returns when the machine is off."""
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(str(_monitor(target)))
        monitor.sendall(b"system_powerdown\n")
        if not processes.wait(lambda: not processes.first(target.id), 300):
            raise LabError(f"{target.name} did not shut down in 300 s")
