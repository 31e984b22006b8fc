"""The disk, the kernel and the initramfs that all virtual machines start from."""

from pathlib import Path

from . import debian, files, machine, rootfs
from .cache import cached
from .credentials import ensure_credentials
from .processes import call
from .settings import BRIDGE_IP, BRIDGE_IP6, DEBIAN_SUITE, SSH_HOST_KEY, SSH_KEY, SSH_USER, VIRTUAL_MACHINES, host

_PACKAGES = (
    *("linux-image-amd64", "initramfs-tools", "udev", "kmod", "e2fsprogs", "apparmor"),
    *("selinux-policy-default", "policycoreutils"),
)
_INSTALL = """
set -eu
mount -t proc proc /proc
export DEBIAN_FRONTEND=noninteractive
echo 'deb [trusted=yes] file:/packages ./' >/packages/sources.list
apt='apt-get -qq -y -o Dir::Etc::sourcelist=/packages/sources.list --no-install-recommends'
$apt update
$apt install "$@"
systemctl enable systemd-networkd.service
umount /proc
rm -r /packages /var/lib/apt/lists/*_*
"""
# SELinux lets nothing start from a disk without labels.
_LABEL = ("setfiles", "-F", "/etc/selinux/default/contexts/files/file_contexts", "/")


def _files() -> dict[str, str]:
    hosts = [host(name) for name in VIRTUAL_MACHINES]
    networks = {
        f"etc/systemd/network/{vm.name}.network": (
            f"[Match]\nPermanentMACAddress={vm.mac_address}\n\n[Network]\nAddress={vm.address}/24\n"
            f"Address={vm.address6}/64\nGateway={BRIDGE_IP}\nGateway={BRIDGE_IP6}\n"
        )
        for vm in hosts
    }
    return {
        **networks,
        "etc/fstab": "/dev/vda / ext4 defaults 0 0\n/dev/vdb none swap sw 0 0\n",
        "etc/hosts": "127.0.0.1 localhost\n::1 localhost\n" + "".join(f"{vm.address} {vm.name}\n" for vm in hosts),
        "etc/initramfs-tools/conf.d/lab": "MODULES=list\nRESUME=none\n",
        "etc/initramfs-tools/modules": "virtio_pci\nvirtio_blk\next4\n",
        # The kernel's command line has each machine's own name and id.
        "etc/hostname": "",
        "etc/machine-id": "",
        "etc/ssh/sshd_config.d/keys.conf": rootfs.AUTHORIZED_KEYS,
        f"etc/ssh/{SSH_USER}.keys": SSH_KEY.with_suffix(".pub").read_text(),
    }


def _build(folder: Path) -> None:
    machine.install("e2fsprogs")
    root = folder / "root"
    call("cp", "--archive", rootfs.image(), root)
    for name in rootfs.FOR_CONTAINERS:
        files.remove(root / name)
    for name, text in _files().items():
        files.write(root / name, text)
    files.write(root / "etc/ssh/lab_key", SSH_HOST_KEY.read_text(), 0o600)
    (root / "packages").mkdir()
    debian.repository(DEBIAN_SUITE, rootfs.INSTALLED, _PACKAGES, root / "packages")
    # In namespaces of its own, so that its mounts and processes go with it, however it ends.
    within = ("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "chroot", root)
    call(*within, "sh", "-c", _INSTALL, "sh", *_PACKAGES)
    call(*within, *_LABEL)
    (folder / "kernel").hardlink_to(next(root.glob("boot/vmlinuz-*")))
    (folder / "initramfs").hardlink_to(next(root.glob("boot/initrd.img-*")))
    call("mkfs.ext4", "-q", "-d", root, folder / "disk.raw", "16G")
    files.remove(root)


def image() -> Path:
    """A folder with the files disk.raw, kernel and initramfs."""
    ensure_credentials()
    return cached("vm", _build, (rootfs.image().name, _PACKAGES, _INSTALL, _files()))
