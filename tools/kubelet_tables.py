"""Asks real kubelets for their flags and feature gates, and rewrites `_kubelet/versions/measured.py` from the answers.

tools/env python -m tools.kubelet_tables [NAME...]

--help hides gates that are stable or deprecated, so those are found by trying names: the table's, the other releases'
and each NAME. A new release's hidden gates are the exception, since no older one has listed them; give them as NAME.
"""

from __future__ import annotations

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path

from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.versions import measured

from tests.lab import binaries, releases

RELEASES = {31: "1.31.4", 32: "1.32.3", 33: "1.33.4", 34: "1.34.3"}
TABLE = Path(__file__).resolve().parent.parent / "plugins/module_utils/_kubelet/versions/measured.py"
# The kubelet gives up on this file right after it has accepted its flags and gates.
ABSENT_CONFIG = "--config=/dev/null/absent"
TYPES = {"": "=bool", "int": "=int", "int32": "=int", "Level": "=int", "duration": "=duration"}


def kubelet(minor: int) -> Path:
    return binaries.fetch(releases.kubernetes(RELEASES[minor])) / "bin/kubelet"


def answer(program: Path, *args: str) -> str:
    done = subprocess.run([program, ABSENT_CONFIG, *args], capture_output=True, text=True, timeout=60, check=False)
    return done.stdout + done.stderr


def listed_gates(program: Path) -> set[str]:
    return set(re.findall(r"(\w+)=true\|false \(", answer(program, "--help")))


def flags(program: Path, candidates: Iterable[str]) -> set[str]:
    """Each flag as `name`, or as `name=bool`, `name=int` or `name=duration`."""
    listed = dict(re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+)(?: (\S+))?", answer(program, "--help"), re.M))
    hidden = {name for name in set(candidates) - set(listed) if "unknown flag" not in answer(program, f"--{name}=1")}
    return hidden | {name + TYPES.get(kind, "") for name, kind in listed.items()}


def gates(program: Path, candidates: Iterable[str]) -> set[str]:
    """Each gate as `Name`, or as `Name=true` or `Name=false` if it is locked."""
    found = listed_gates(program)
    for name in set(candidates) - found:
        for value in ("false", "true"):
            said = answer(program, f"--feature-gates={name}={value}")
            if "unrecognized feature gate" in said:
                break
            if locked := re.search(r"feature is locked to (true|false)", said):
                found.add(f"{name}={locked[1]}")
                break
        else:
            found.add(name)
    return found


def names(table: Mapping[tuple[int, int], str]) -> set[str]:
    return {word.partition("=")[0] for words in table.values() for word in words.split()}


def source(name: str, by_minor: Mapping[int, set[str]]) -> str:
    spans: dict[tuple[int, int], list[str]] = {}
    for word in sorted(set().union(*by_minor.values())):
        for present, group in groupby(sorted(by_minor), key=lambda minor: word in by_minor[minor]):
            minors = list(group)
            if present:
                spans.setdefault((minors[0], minors[-1]), []).append(word)
    indent = " " * 8
    rows = {
        span: textwrap.fill(
            " ".join(words), 120, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
        )
        for span, words in sorted(spans.items())
    }
    return f"{name} = {{\n" + "".join(f'    {span}: """\n{text}\n    """,\n' for span, text in rows.items()) + "}\n"


def generated(more: Iterable[str] = ()) -> str:
    programs = {minor: kubelet(minor) for minor in RELEASES}
    flag_names = names(measured.FLAGS).union(name for name in more if name.islower())
    gate_names = names(measured.GATES).union(
        (name for name in more if not name.islower()), *map(listed_gates, programs.values())
    )
    return (
        '"""What real kubelets accept, by first and last minor version. Written by tools/kubelet_tables.py."""\n\n'
        f"NEWEST = {max(RELEASES)}\n\n"
        + source("FLAGS", {minor: flags(program, flag_names) for minor, program in programs.items()})
        + "\n# Name=value is a gate that is locked to that value.\n"
        + source("GATES", {minor: gates(program, gate_names) for minor, program in programs.items()})
    )


if __name__ == "__main__":
    TABLE.write_text(generated(sys.argv[1:]))
