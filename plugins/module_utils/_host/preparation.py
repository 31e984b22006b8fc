"""Gets a host's binaries ready before any service is touched: downloads them, and has each check its flags."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._base import codec, paths
from . import packages
from .artifacts import Downloads, install
from .call import Call
from .files import Changes
from .flag_check import FlagCheck, check_all


@dataclass(frozen=True)
class Preparation:
    downloads: Downloads
    flag_checks: list[FlagCheck] = field(default_factory=list)
    package_manager: str = "apt"


def run(call: Call) -> dict[str, Any]:
    """Does the work of the module artifacts."""
    prepare(codec.loads(Preparation, call.params["spec"]), call.changes)
    return call.changes.result()


def prepare(preparation: Preparation, changes: Changes) -> None:
    with changes.locking(paths.STATE):
        downloads = preparation.downloads
        if not downloads.from_controller and not downloads.mirror.startswith("http://"):
            packages.ensure(preparation.package_manager, ["ca-certificates"], downloads.proxy_environment, changes)
        install(downloads, changes)
        check_all(preparation.flag_checks, changes.check_mode)
