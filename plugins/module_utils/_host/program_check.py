"""Checks that a host has the programs that a component calls only later, as containerd calls a runtime."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._base.errors import Failure
from . import commands, packages


@dataclass(frozen=True)
class ProgramCheck:
    # This is an absolute path, or a name in the usual folders of programs.
    program: str
    # This is the variable, and the entry in it, that needs the program.
    needed_by: str
    # The run installs these packages, and one of them may bring the program.
    packages: list[str] = field(default_factory=list)


def check_programs(checks: Sequence[ProgramCheck], before_packages: bool) -> None:
    """With `before_packages`, a program passes while a package that may bring it is not installed yet."""
    refusals = [
        f"{check.needed_by} needs the program {check.program}, which is missing or not executable; "
        + ("the role host installs its package; if that has run, " if check.packages else "name its package, ")
        + "install it, or correct the path"
        for check in checks
        if not shutil.which(check.program, path=commands.SYSTEM_PATH)
        and not (before_packages and packages.missing(packages.find_manager(), check.packages))
    ]
    if refusals:
        raise Failure("\n".join(refusals))
