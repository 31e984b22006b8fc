"""Finds the cause of a failure in a program's log, and shortens the log for a person."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

TAIL_LINES = 15
_WIDTH = 600
# Programs say why they end in these forms, the surest first. The first group is the cause.
_LAST_WORDS = (
    r'"command failed" err="((?:[^"\\\n]|\\.)*)',
    r'"command failed" err=<\n((?:\t.*\n?)+)',
    r"^error: command failed: (.*)",
    r"^(?:fatal|Error|containerd|ctr): (.*)",
    r"^(panic: .*)",
    r'level=fatal msg="((?:[^"\\\n]|\\.)*)',
    r"^F\d{4} .*?\] (.*)",
    r"^((?:flag |invalid (?:boolean )?value ).*)",
    r"^\[ALERT\] +\(\d+\) : (.*)",
    r"^E: (.*)",
    r"^\S+\.service: (Failed (?:at step|to locate executable) .*)",
)
# These are systemd's own lines, and those below the level of an error.
_NO_ERROR = re.compile(
    r"\S+\.service: |(?:Start(?:ed|ing)|Stopp(?:ed|ing)|Failed to start) |Flag --\S+ has been deprecated|\s"
    r"|[IW]\d{4} |(?:\S+\t)?(?:debug|info|warn|W)[:\t]|.*\blevel=(?:debug|info|warn)|\[(?:NOTICE|WARNING)\]"
)
_NOISE = ("ts", "caller", "stacktrace", "logger", "v")


def cause(log: str, last: bool = True) -> str:
    """Returns the line that says why the program failed, or "". If none stands out, it is the last or first error."""
    lines = _readable(log)
    if found := _last_words(lines):
        said = found[1].replace('\\"', '"').replace("\\n", " ")
    else:
        errors = [line for line in lines if not _NO_ERROR.match(line)]
        said = re.sub(r"^E\d{4} .*?\] ", "", errors[-1 if last else 0]) if errors else ""
    return " ".join(said.split())[:_WIDTH].rstrip(".")


def tail(log: str) -> str:
    """Returns the end of the log, after the line with the cause if pages of usage or stack have pushed that out."""
    lines = _readable(log)
    earlier = []
    if found := _last_words(lines[:-TAIL_LINES]):
        earlier = [lines[found.string.count("\n", 0, found.start())], "..."]
    return "\n".join(line[:_WIDTH] for line in (*earlier, *lines[-TAIL_LINES:]))


def _last_words(lines: Sequence[str]) -> re.Match[str] | None:
    text = "\n".join(lines)
    return next(filter(None, (re.search(pattern, text, re.M) for pattern in _LAST_WORDS)), None)


def _readable(log: str) -> list[str]:
    return [_from_json(line.rstrip()) for line in log.splitlines() if line.strip()]


def _from_json(line: str) -> str:
    """Rewrites an entry of etcd's or Kubernetes' JSON log as `level: message: error key=value`."""
    try:
        entry = json.loads(line) if line.startswith("{") else {}
    except ValueError:
        return line
    if "msg" not in entry:
        return line
    error = entry.pop("error", "") or entry.pop("err", "")
    head = (entry.pop("level", "error" if error else "info"), entry.pop("msg"), error)
    fields = (f"{name}={value}" for name, value in entry.items() if name not in _NOISE)
    return " ".join(" ".join([": ".join(str(part) for part in head if part), *fields]).split())
