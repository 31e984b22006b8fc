"""The image that all hosts share, and the packages that they can install."""

from pathlib import Path

from . import debian, files
from .cache import cached
from .processes import call
from .settings import BRIDGE_IP, DEBIAN_SUITE, FILES_URL, SSH_USER

INSTALLED = ("systemd", "systemd-sysv", "dbus", "openssh-server", "sudo", "python3", "procps", "iproute2")
AVAILABLE = (
    *("python3-cryptography", "python3-apt", "nftables", "iptables", "conntrack", "ipset", "kmod", "ca-certificates"),
    *("ufw", "firewalld", "network-manager", "systemd-resolved", "tinyproxy", "haproxy", "cloud-init", "curl"),
    *("keepalived", "crun"),
)
_FILES = {
    "etc/apt/sources.list": f"deb [trusted=yes] {FILES_URL}/apt ./\n",
    "etc/cloud/cloud.cfg.d/99-lab.cfg": (
        "datasource_list: [NoCloud]\nnetwork: {config: disabled}\nssh_deletekeys: false\n"
    ),
    "etc/locale.conf": "LANG=C.UTF-8\n",
    "etc/resolv.conf": f"nameserver {BRIDGE_IP}\n",
    # All clients share one address, which the probes for an open port would get blocked.
    "etc/ssh/sshd_config.d/lab.conf": "HostKey /etc/ssh/lab_key\nPerSourcePenalties no\nMaxStartups 100\n",
    "etc/sudoers.d/lab": f"{SSH_USER} ALL=(ALL:ALL) NOPASSWD: ALL\n",
    "etc/systemd/resolved.conf.d/lab.conf": f"[Resolve]\nDNS={BRIDGE_IP}\nFallbackDNS=\n",
}
_CONTAINER_FILES = {
    # The kernel's log is the machine's.
    "etc/systemd/journald.conf.d/lab.conf": "[Journal]\nReadKMsg=no\n",
    # A container that ignores SIGTERM would hold up each shutdown for 90 s.
    "etc/systemd/system/cri-containerd-.scope.d/lab.conf": "[Scope]\nTimeoutStopSec=3\n",
}
# These would get in a test's way.
_MASKED = ("apt-daily.timer", "apt-daily-upgrade.timer", "console-getty.service")
# These would reach the machine's kernel or disks.
_MASKED_IN_CONTAINERS = (
    *("sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-kernel-config.mount", "sys-fs-fuse-connections.mount"),
    *("systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount", "fstrim.timer", "e2scrub_all.timer"),
)
# The files of the image that a host with a kernel of its own does without.
FOR_CONTAINERS = (*_CONTAINER_FILES, *(f"etc/systemd/system/{unit}" for unit in _MASKED_IN_CONTAINERS))
AUTHORIZED_KEYS = "AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/%u.keys\n"


def _build(root: Path) -> None:
    # In a mount namespace of its own, so that its /proc and /sys go with it, however it ends.
    call(
        *("unshare", "--mount", "--pid", "--fork", "--kill-child", "debootstrap", "--variant=minbase"),
        *(f"--keyring={debian.KEYRING}", f"--include={','.join(INSTALLED)}", DEBIAN_SUITE, root, debian.mirror()),
    )
    call("chroot", root, "useradd", "--create-home", "--uid=1000", "--shell=/bin/bash", "--password=*", SSH_USER)
    for pattern in ("var/lib/apt/lists/*_*", "var/cache/apt/archives/*.deb", "var/cache/apt/*.bin", "etc/resolv.conf"):
        for path in root.glob(pattern):
            path.unlink()
    files.remove(root / "var/lib/dbus/machine-id")
    for name, text in (_FILES | _CONTAINER_FILES).items():
        files.write(root / name, text)
    for unit in (*_MASKED, *_MASKED_IN_CONTAINERS):
        files.link(root / "etc/systemd/system" / unit, Path("/dev/null"))


def image() -> Path:
    return cached("rootfs", _build, (DEBIAN_SUITE, INSTALLED, _FILES, _CONTAINER_FILES, _MASKED, _MASKED_IN_CONTAINERS))


def packages() -> Path:
    wanted = (DEBIAN_SUITE, INSTALLED, AVAILABLE)
    return cached("packages", lambda folder: debian.repository(*wanted, folder), wanted)
