"""Installs the distribution's packages."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from . import commands
from .files import Changes

TIMEOUT_SECONDS = 1800


def ensure(manager: str, names: list[str], environment: Mapping[str, str], changes: Changes) -> None:
    missing = (_missing_debs if manager == "apt" else _missing_rpms)(names) if names else []
    if missing:
        install = _install_debs if manager == "apt" else _install_rpms
        changes.act(f"install packages {' '.join(missing)}", partial(install, missing, environment))


def _missing_debs(names: list[str]) -> list[str]:
    listing = commands.attempt("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", "--", *names)
    return [name for name in names if f"{name} installed" not in listing.stdout.splitlines()]


def _missing_rpms(names: list[str]) -> list[str]:
    return [name for name in names if commands.attempt("rpm", "--query", "--whatprovides", "--", name).returncode != 0]


def _install_debs(names: list[str], environment: Mapping[str, str]) -> None:
    env = {**environment, "DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
    apt = ("apt-get", "--quiet", "--yes", "-o", "DPkg::Lock::Timeout=600")
    # Finishes an installation that was cut off. Neither this nor a broken, unrelated source should stop the run.
    commands.attempt("dpkg", "--configure", "--pending", env=env, timeout=TIMEOUT_SECONDS)
    commands.attempt(*apt, "update", env=env, timeout=TIMEOUT_SECONDS)
    commands.run(*apt, "install", "--no-install-recommends", "--", *names, env=env, timeout=TIMEOUT_SECONDS)


def _install_rpms(names: list[str], environment: Mapping[str, str]) -> None:
    dnf = ("dnf", "install", "--assumeyes", "--setopt=install_weak_deps=False")
    commands.run(*dnf, *names, env=environment, timeout=TIMEOUT_SECONDS)
