"""Writes docs/reference/variables.md from the roles' argument specs. `make generate` runs it after it writes those."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/variables.md"
# The variables of this role are those of the whole cluster, so they come first.
_FIRST = "preflight"
_HEAD = """\
<!-- Written by `make generate` from the roles' argument specs. -->
# Variables

This page lists every variable of every role. Those of the whole cluster start with `kube_`, and the others start with
the name of their role. Set them in the inventory, such as in `group_vars/all/`.

A variable with an empty default is unset, and its description says what applies then. A row such as `host_files[].dest`
is a key of each entry in that list. `ansible-doc -t role boatyard.kube.ROLE` shows the same variables with an example,
and `ansible-doc boatyard.kube.MODULE` shows a module's options.
"""


def generated() -> str:
    folders = sorted((ROOT / "roles").iterdir(), key=lambda folder: (folder.name != _FIRST, folder.name))
    specs = {folder: _load(folder / "meta/argument_specs.yml")["argument_specs"]["main"] for folder in folders}
    lines = [_HEAD, "| Role | Purpose |", "|---|---|"]
    lines += [f"| [{folder.name}](#{folder.name}) | {spec['short_description']} |" for folder, spec in specs.items()]
    for folder, spec in specs.items():
        lines += ["", f"## {folder.name}", ""]
        if rows := list(_rows(spec["options"], _load(folder / "defaults/main.yml"))):
            lines += ["| Variable | Default | Description |", "|---|---|---|", *rows]
        else:
            lines.append("This role has no variables.")
    return "\n".join(lines) + "\n"


def _load(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text()) if path.exists() else {}


def _rows(options: dict[str, Any], defaults: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, option in options.items():
        default = "required" if option.get("required") else _default(option.get("default", defaults.get(name)))
        cells = (f"`{prefix}{name}`", default, _description(option))
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
        is_list = option["type"] == "list" or "A list of mappings." in option["description"]
        yield from _rows(option.get("options", {}), {}, f"{prefix}{name}{'[]' if is_list else ''}.")


def _default(value: object) -> str:
    if value in (None, "", [], {}):
        return ""
    if isinstance(value, str) and value.startswith("{{"):
        # A private variable computes the default, which the description explains.
        parent = value.split()[1]
        return "" if parent.startswith("_") else f"that of `{parent}`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _description(option: dict[str, Any]) -> str:
    """Turns Ansible's markup into Markdown, and names what the spec states outside the description."""
    text = option["description"] if isinstance(option["description"], str) else " ".join(option["description"])
    if "choices" in option:
        text += f" {'Any' if option['type'] == 'list' else 'One'} of V({'), V('.join(option['choices'])})."
    elif option["type"] == "list":
        text += " A list."
    text = re.sub(r"\bO\(boatyard\.kube\.(\w+)#module:(\w+)\)", r"the option C(\2) of the module C(\1)", text)
    text = text.replace(". the option", ". The option")
    text = re.sub(r"\bB\(([^)]+)\)", r"**\1**", text)
    return re.sub(r"\b[CEMOV]\(([^)]+)\)", r"`\1`", text)


if __name__ == "__main__":
    PAGE.write_text(generated())
