"""Finds and installs the updates of the distribution's packages."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping
from functools import partial

from .._base.errors import Warn, some
from . import commands, packages
from .packages import TIMEOUT_SECONDS

_KEEP_CONFIG = ("--force-confdef", "--force-confold")
# A new kernel is a new package. Nothing is removed, so whatever the components need stays.
_APT_UPGRADE = ("--with-new-pkgs", "--no-remove", "upgrade")
_SETTLED = ("installed", "config-files", "not-installed")
# A source that is skipped would pass for one without updates.
_APT_STRICT = ("-o", "APT::Update::Error-Mode=any")
_DNF = ("dnf", "--assumeyes", "--setopt=*.skip_if_unavailable=false")
_DNF_HAS_UPDATES = 100


def pending(manager: str, environment: Mapping[str, str], check_mode: bool, warn: Warn) -> list[str]:
    """Asks the sources anew. Check mode keeps their lists in a temporary folder."""
    ask = partial(_pending_debs, warn=warn) if manager == "apt" else _pending_rpms
    if not check_mode:
        return ask(environment, "")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as cache:
        return ask(environment, cache)


def half_installed(manager: str) -> list[str]:
    """Returns the packages that an interrupted dpkg has left."""
    if manager != "apt":
        return []
    listed = commands.run("dpkg-query", "--show", "-f", "${db:Status-Status} ${Package}\n").splitlines()
    return sorted({name for status, name in map(str.split, listed) if status not in _SETTLED})


def install(manager: str, environment: Mapping[str, str]) -> None:
    """Installs what `pending` has found. Edited config files stay as they are."""
    if manager != "apt":
        commands.run(*_DNF, "upgrade", env=environment, timeout=TIMEOUT_SECONDS)
        return
    env = {**packages.apt_environment(environment), "UCF_FORCE_CONFFOLD": "1"}
    # This finishes an interrupted installation. What it cannot finish, apt mends or names.
    commands.attempt("dpkg", *_KEEP_CONFIG, "--configure", "--pending", env=env, timeout=TIMEOUT_SECONDS)
    keeping = [word for flag in _KEEP_CONFIG for word in ("-o", f"Dpkg::Options::={flag}")]
    commands.run(*packages.apt_get(), *keeping, "--fix-broken", *_APT_UPGRADE, env=env, timeout=TIMEOUT_SECONDS)


def _pending_debs(environment: Mapping[str, str], cache: str, warn: Warn) -> list[str]:
    apt, env = [*packages.apt_get(), *_APT_STRICT], packages.apt_environment(environment)
    if cache:
        # apt downloads as a user of its own.
        os.chmod(cache, 0o755)
        os.makedirs(f"{cache}/lists/partial")
        apt += ["-o", f"Dir::State::Lists={cache}/lists", "-o", f"Dir::Cache={cache}"]
    if (done := packages.update_lists(apt, env)).returncode != 0:
        raise commands.failure("apt-get update failed, so the updates are not known", done)
    planned = commands.run(*apt, "--simulate", "--fix-broken", *_APT_UPGRADE, env=env, timeout=TIMEOUT_SECONDS)
    if kept := re.search(r"^The following packages have been kept back:\n((?: .*\n)+)", planned, re.M):
        warn(f"apt keeps back the updates of {some(kept[1].split(), 20)}; `apt-get install --simulate NAME` tells why")
    return sorted({*re.findall(r"^Inst ([^\s:]+)", planned, re.M), *half_installed("apt")})


def _pending_rpms(environment: Mapping[str, str], cache: str) -> list[str]:
    elsewhere = [f"--setopt=cachedir={cache}"] if cache else []
    done = commands.attempt(*_DNF, *elsewhere, "--refresh", "check-update", env=environment, timeout=TIMEOUT_SECONDS)
    if done.returncode not in (0, _DNF_HAS_UPDATES):
        raise commands.failure("dnf check-update failed, so the updates are not known", done)
    # A row has name.architecture, the version and the source. A long name pushes the rest to the next line.
    return sorted(set(re.findall(r"^(\S+)\.\w+\s+\S+-\S+\s+\S+ *$", done.stdout, re.M)))
