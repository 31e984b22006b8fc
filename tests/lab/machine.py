"""What the lab needs of the machine that it runs on."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from . import files, network
from .processes import call, say, search_path, tail
from .settings import SOURCE, LabError

# Each package, by a program or a file of it.
_PACKAGES = {
    "apt-utils": "apt-ftparchive",
    "debian-archive-keyring": "/usr/share/keyrings/debian-archive-keyring.gpg",
    "debootstrap": "debootstrap",
    "iproute2": "ip",
    "nftables": "nft",
    "openssh-client": "ssh",
    "openssl": "openssl",
    "systemd-container": "systemd-nspawn",
}
# These are installed only when they are first used.
_OPTIONAL_PACKAGES = {"curl": "curl", "e2fsprogs": "mkfs.ext4", "skopeo": "skopeo"}
_MODULES = ("overlay", "bridge", "br_netfilter", "veth", "nf_tables", "nf_conntrack", "vxlan")


def require_root() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise LabError("the lab needs Linux and root")


def which(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def _has(package: str) -> bool:
    sign = (_PACKAGES | _OPTIONAL_PACKAGES)[package]
    return Path(sign).exists() if sign.startswith("/") else bool(which(sign))


def install(*packages: str) -> None:
    with files.locked(SOURCE / "machine.py"):
        missing = [package for package in packages if not _has(package)]
        if not missing:
            return
        if os.geteuid() != 0 or not which("apt-get"):
            raise LabError(f"install these Debian packages first: {' '.join(missing)}")
        say(f"installing {' '.join(missing)}")
        apt = "apt-get -qq -y -o DPkg::Lock::Timeout=300"
        # The shell keeps the output, so that apt does not die of a closed pipe when the lab is killed.
        script = f'log=$(exec 2>&1; {apt} update; {apt} --no-install-recommends install "$@") || ! echo "$log"'
        with network.outside():
            # Unmarked and in its own session: ending dpkg halfway would damage the machine.
            done = subprocess.run(
                ["sh", "-c", script, "sh", *missing],
                env={**os.environ, "PATH": search_path(), "DEBIAN_FRONTEND": "noninteractive"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                start_new_session=True,
            )
        if done.returncode:
            raise LabError(f"cannot install {' '.join(missing)}:\n{tail(done.stdout)}\n{tail(done.stderr)}")


def prepare() -> None:
    install(*_PACKAGES)
    # Hosts cannot load modules. Where these are built in, there may be no modprobe or nothing to load.
    if which("modprobe"):
        with suppress(LabError):
            call("modprobe", "--all", *_MODULES)
