"""Asks a binary whether it accepts its flags, feature gates and configuration, without starting it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._base import codec, paths
from .._base.errors import Problems, suggestion
from . import commands, config_trial, files
from .files import File

_GATES = "--feature-gates="


@dataclass(frozen=True)
class FlagCheck:
    # Errors name these variables as the cause.
    subject: str
    program: str
    args: list[str]
    # This flag makes the program exit once it has read its flags, with success or with an error about this value.
    stopper: str
    # If set, the check is of the configuration file that the last flag names, which is among these.
    files: list[File] = field(default_factory=list)


def check_all(flag_checks: Sequence[FlagCheck], check_mode: bool) -> None:
    """Runs the checks, except those that passed before and those whose binary check mode has not installed."""
    problems = Problems()
    for check in flag_checks:
        digest, name = codec.digest(check), check.subject if check.files else os.path.basename(check.program)
        passed = File(f"{paths.STATE}/applied/flags-{name}", digest, 0o600)
        if files.read(passed.path) == digest or not os.path.exists(check.program):
            continue
        try:
            found = objections(check)
        except config_trial.Undecided:
            continue
        for objection in found:
            problems.add(f"{check.subject}: {objection}")
        if not found and not check_mode:
            files.store(passed)
    problems.raise_if_any()


def objections(check: FlagCheck) -> list[str]:
    """Returns all of a program's errors. It stops at the first, so it is run again without that flag or gate."""
    args, name = _one_gate_a_flag(check.args), os.path.basename(check.program)
    if check.files:
        complaint = config_trial.objection(check.program, check.args, check.stopper, check.files)
        return [f"{name} says: {complaint}"] if complaint else []
    found: list[str] = []
    while complaint := _first_error(check, args):
        culprits = [arg for arg in args if _is_blamed(arg, complaint)]
        if not culprits:
            return [*found, f"{name} says: {complaint}"]
        args = [arg for arg in args if arg not in culprits]
        found += [f"{name} says: {complaint}{_nearest(check, culprits[0], complaint)}"]
    return found


def _first_error(check: FlagCheck, args: list[str]) -> str:
    done = commands.attempt(check.program, *args, check.stopper, timeout=60)
    output, stopped_at = done.stderr + done.stdout, check.stopper.partition("=")[2]
    if done.returncode == 0:
        return ""
    error = re.search(r'"command failed" err="(.*)"$|"err":"(.*?[^\\])"|^Error: (.*)$', output, re.M)
    complaint = next(filter(None, error.groups())).replace('\\"', '"') if error else output.strip()[-300:]
    return "" if stopped_at and stopped_at in complaint else complaint or f"it exited with {done.returncode}"


def _one_gate_a_flag(args: list[str]) -> list[str]:
    gates = [_GATES + gate for arg in args if arg.startswith(_GATES) for gate in arg[len(_GATES) :].split(",")]
    return [arg for arg in args if not arg.startswith(_GATES)] + gates


def _name(arg: str) -> str:
    return arg.removeprefix(_GATES).partition("=")[0].rpartition(":")[2]


def _is_blamed(arg: str, complaint: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(_name(arg))}(?![\w-])", complaint))


def _nearest(check: FlagCheck, arg: str, complaint: str) -> str:
    if "unknown flag" not in complaint and "unrecognized feature gate" not in complaint:
        return ""
    usage = commands.attempt(check.program, "--help").stdout
    pattern = r"(\w+)=true\|false" if arg.startswith(_GATES) else r"^\s+(?:-\w, )?(--[\w-]+)"
    return suggestion(_name(arg), re.findall(pattern, usage, re.M))
