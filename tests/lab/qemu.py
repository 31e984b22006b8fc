"""Debian 13's QEMU, unpacked with its libraries.

The machine's own may be older than 8.1. Those crash at times when they emulate two processors, and one of them patches
code that the other runs, as a booting kernel does.
"""

import subprocess
from pathlib import Path

from . import debian, files, vm_image
from .cache import cached
from .processes import call
from .settings import DEBIAN_SUITE, STATE

_PACKAGES = ("qemu-system-x86", "qemu-utils")
_KVM = ("-accel", "kvm", "-cpu", "host")
# A plain processor is a third quicker to emulate than one with every feature.
_EMULATION = ("-accel", "tcg,tb-size=512", "-cpu", "Nehalem")
_HAS_KVM = STATE / "has-kvm"


def _unpack(folder: Path) -> None:
    downloads = folder / "downloads"
    downloads.mkdir()
    debian.repository(DEBIAN_SUITE, (), _PACKAGES, downloads)
    for package in downloads.glob("*.deb"):
        call("dpkg-deb", "--extract", package, folder)
    files.remove(downloads)


def _root() -> Path:
    return cached("qemu", _unpack, (DEBIAN_SUITE, _PACKAGES))


def program(name: str) -> list[str | Path]:
    libraries = _root() / "usr/lib/x86_64-linux-gnu"
    loader = (libraries / "ld-linux-x86-64.so.2", "--library-path", libraries)
    return ["env", f"QEMU_MODULE_DIR={libraries}/qemu", *loader, _root() / "usr/bin" / name]


def _machine(accelerator: tuple[str, ...]) -> list[str | Path]:
    firmware = ("-L", _root() / "usr/share/qemu", "-L", _root() / "usr/share/seabios")
    console = ("-nodefaults", "-display", "none", "-serial", "stdio")
    return [*program("qemu-system-x86_64"), "-no-user-config", *firmware, "-machine", "q35", *console, *accelerator]


def has_kvm() -> bool:
    """Within another virtual machine, /dev/kvm may open and yet run no kernel. So one is started, with no disk."""
    if not _HAS_KVM.exists():
        kernel = ("-kernel", vm_image.image() / "kernel", "-append", "console=ttyS0 panic=-1", "-no-reboot")
        command = ("timeout", "10", *_machine(_KVM), "-m", "512", *kernel)
        console = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
        files.write(_HAS_KVM, "yes" if b"Unable to mount root fs" in console else "no")
    return _HAS_KVM.read_text() == "yes"


def machine() -> list[str | Path]:
    """The command for a machine with no devices but a console."""
    return _machine(_KVM if has_kvm() else _EMULATION)
