"""Installs the distribution's packages."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import partial
from subprocess import CompletedProcess

from .._base import logs
from .._base.errors import Failure
from .._base.timeouts import stretched
from . import commands
from .files import Changes

TIMEOUT_SECONDS = 1800
LOCK_SECONDS = 600


def find_manager() -> str:
    """Finds the package manager of a host whose facts were not read. Returns "" if it has neither apt nor dnf."""
    return "apt" if commands.exists("apt-get") else "dnf" if commands.exists("dnf") else ""


def ensure(manager: str, names: list[str], environment: Mapping[str, str], changes: Changes) -> None:
    if absent := missing(manager, names):
        install = _install_debs if manager == "apt" else _install_rpms
        changes.act(f"install packages {' '.join(absent)}", partial(install, absent, environment))


def missing(manager: str, names: list[str]) -> list[str]:
    return (_missing_debs if manager == "apt" else _missing_rpms)(names) if names else []


def _missing_debs(names: list[str]) -> list[str]:
    fields = "${db:Status-Status} ${Package} ${Package}:${Architecture} ${Provides}\n"
    rows = (line.replace(",", " ").split() for line in commands.run("dpkg-query", "--show", "-f", fields).splitlines())
    present = {name for row in rows if row[0] == "installed" for name in row[1:]}
    return [name for name in names if name not in present]


def _missing_rpms(names: list[str]) -> list[str]:
    return [name for name in names if commands.attempt("rpm", "--query", "--whatprovides", "--", name).returncode != 0]


def apt_get() -> list[str]:
    return ["apt-get", "--quiet", "--yes", "-o", f"DPkg::Lock::Timeout={stretched(LOCK_SECONDS):.0f}"]


def apt_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Adds what keeps apt from asking questions, and needrestart from restarting services."""
    return {**environment, "DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}


def update_lists(apt: list[str], env: Mapping[str, str]) -> CompletedProcess[str]:
    deadline = time.monotonic() + stretched(LOCK_SECONDS)
    # A new cloud host is often updating its lists already, and apt does not wait for that lock.
    while "Could not get lock" in (done := commands.attempt(*apt, "update", env=env, timeout=TIMEOUT_SECONDS)).stderr:
        if time.monotonic() > deadline:
            break
        time.sleep(3)
    return done


def _install_debs(names: list[str], environment: Mapping[str, str]) -> None:
    apt, env = apt_get(), apt_environment(environment)
    # This finishes an interrupted installation. Neither its failure nor a broken, unrelated source stops the run.
    commands.attempt("dpkg", "--configure", "--pending", env=env, timeout=TIMEOUT_SECONDS)
    trouble = update_lists(apt, env).stderr
    try:
        commands.run(*apt, "install", "--no-install-recommends", "--", *names, env=env, timeout=TIMEOUT_SECONDS)
    except Failure as failure:
        if not trouble.strip():
            raise
        said = logs.cause(trouble) or trouble.strip().splitlines()[0]
        raise Failure(f"{failure}. Before that, apt-get update said: {said}", trouble + failure.log) from failure


def _install_rpms(names: list[str], environment: Mapping[str, str]) -> None:
    dnf = ("dnf", "install", "--assumeyes", "--setopt=install_weak_deps=False")
    commands.run(*dnf, *names, env=environment, timeout=TIMEOUT_SECONDS)
