"""Tells why a host needs a reboot."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..._base.errors import some
from ..._host import commands, files

BOOT, REQUIRED = "/boot", "/run/reboot-required"
# These are the endings of Debian's and Ubuntu's kernels, and the marks of the RHEL family's variants.
_FLAVOUR = r"-[a-z].*|uek|\+(?:debug|rt|64k).*"


def reasons(manager: str, environment: Mapping[str, str]) -> list[str]:
    return [*filter(None, [unused_kernel()]), *(_of_debian() if manager == "apt" else _of_rhel(environment))]


def unused_kernel() -> str:
    running = os.uname().release
    newer = newer_kernel(running, (path.name.removeprefix("vmlinuz-") for path in Path(BOOT).glob("vmlinuz-*")))
    return newer and f"the kernel {newer} is installed, and {running} runs"


def newer_kernel(running: str, installed: Iterable[str]) -> str:
    """Returns the newest release of the running kernel's flavour, or "" if none is newer."""
    alike = (release for release in installed if re.findall(_FLAVOUR, release) == re.findall(_FLAVOUR, running))
    newest = max([running, *alike], key=_order)
    return "" if newest == running else newest


def _order(release: str) -> list[list[int]]:
    # The numbers after the first letter are the distribution's, and count only between equal versions.
    parts = re.split("[a-z]", re.sub(r"\.x86_64|\.aarch64", "", re.sub(_FLAVOUR, "", release)), maxsplit=1)
    return [[int(number) for number in re.findall("[0-9]+", part)] for part in parts]


def _of_debian() -> Iterator[str]:
    if os.path.exists(REQUIRED):
        names = sorted(set((files.read(f"{REQUIRED}.pkgs") or "").split()))
        yield f"{REQUIRED} is there" + (f", for {some(names)}" if names else "")
    # An update may replace a kernel under the same name.
    image, booted = Path(BOOT, f"vmlinuz-{os.uname().release}"), time.time() - time.monotonic()
    if image.exists() and image.stat().st_ctime > booted:
        yield f"{image} was replaced after the boot"


def _of_rhel(environment: Mapping[str, str]) -> Iterator[str]:
    done = commands.attempt("dnf", "needs-restarting", "--reboothint", env=environment, timeout=600)
    # It also ends with 1 if the plugin is missing.
    if done.returncode == 1 and "Reboot is required" in done.stdout:
        names = re.findall(r"^ +\* (\S+)", done.stdout, re.M)
        yield f"dnf has updated {some(names) or 'core packages'} since the boot"
    elif done.returncode != 0:
        raise commands.failure(
            "`dnf needs-restarting`, of the package dnf-plugins-core, cannot tell whether a reboot is needed", done
        )
