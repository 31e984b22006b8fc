"""Reads what playbooks can name in the collection, and finds what a later version has taken from it."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from tools import task_results

# By subject, such as "module nodes", and then by kind of name, such as "option".
Interface = dict[str, dict[str, list[str]]]
_Name = tuple[str, str]

_PREFIX = "boatyard.kube."
_DOCUMENTED = ("module", "filter", "lookup", "role")
# A role's spec lets any text through, so it gives a variable's choices in the description.
_DESCRIBED_CHOICES = re.compile(r"(?:One|Any) of ((?:V\([^)]*\)(?:, )?)+)")


def listed(collection: Path) -> list[str]:
    """The plugins and roles of a folder that ends in ansible_collections/boatyard/kube."""
    found = {kind: _ansible_doc(collection, kind, "--list", "boatyard.kube") for kind in _DOCUMENTED}
    return [f"{kind} {name.removeprefix(_PREFIX)}" for kind, names in found.items() for name in names]


def read(collection: Path, subjects: Sequence[str]) -> Interface:
    """Its playbooks, its action groups, and those of the plugins and roles in `subjects` that Ansible finds."""
    groups = _action_groups(collection)
    asked = [subject.split()[:2] for subject in subjects]
    asked += [["module", name] for members in groups.values() for name in members]
    docs = {
        kind: _documentation(collection, kind, {name for its_kind, name in asked if its_kind == kind})
        for kind in _DOCUMENTED
    }
    found: dict[str, list[_Name]] = {}
    for path in collection.glob("playbooks/*.yml"):
        found[f"playbook {path.stem}"] = [*task_results.of_playbook(collection, path)]
    for role, parts in docs.pop("role").items():
        for entry, spec in parts["entry_points"].items():
            results = task_results.of_role(collection, role, entry)
            found[f"role {role} {entry}"] = [*_options(spec.get("options"), "options"), *results]
    for kind, plugins in docs.items():
        for name, parts in plugins.items():
            found[f"{kind} {name}"] = [*_plugin(parts)]
    # Ansible compares a group's members with a task's module after the redirects of both.
    files = {name: parts["doc"]["filename"] for name, parts in docs["module"].items()}
    for group, members in groups.items():
        grouped = {files[member] for member in members if member in files}
        found[f"action group {group}"] = [("member", name) for name, file in files.items() if file in grouped]
    return {subject: _by_kind(names) for subject, names in sorted(found.items())}


def breaks(released: Interface, present: Interface) -> list[str]:
    """Each reason why a playbook that was written against `released` may fail."""
    found = []
    for subject, before in released.items():
        if subject not in present:
            found.append(f"{subject} is gone")
            continue
        now = present[subject]
        for kind in sorted(before.keys() - {"required"}):
            found += [f"{subject}: {kind} {name} is gone" for name in before[kind] if name not in now.get(kind, [])]
        found += [f"{subject}: option {name} has become required" for name in _newly_required(before, now)]
    return found


def _newly_required(before: Mapping[str, list[str]], now: Mapping[str, list[str]]) -> Iterator[str]:
    always_given = {name for spellings in before.get("required", []) for name in spellings.split("|")}
    for spellings in now.get("required", []):
        names = spellings.split("|")
        parent = names[0].rpartition(".")[0]
        # No older playbook sets a new option, so its suboptions may be required.
        if always_given.isdisjoint(names) and (not parent or parent in before.get("option", [])):
            yield names[0]


def _ansible_doc(collection: Path, kind: str, *arguments: str) -> dict[str, Any]:
    # Otherwise a copy on PYTHONPATH could answer.
    only = {"ANSIBLE_COLLECTIONS_PATH": str(collection.parents[2]), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}
    command = ["ansible-doc", "--json", "--type", kind, *arguments]
    done = subprocess.run(command, env=os.environ | only, input="", capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"ansible-doc failed:\n{done.stderr}")
    return dict(json.loads(done.stdout))


def _documentation(collection: Path, kind: str, names: set[str]) -> dict[str, Any]:
    found = _ansible_doc(collection, kind, *(_PREFIX + name for name in sorted(names))) if names else {}
    return {name.removeprefix(_PREFIX): parts for name, parts in found.items()}


def _action_groups(collection: Path) -> dict[str, list[str]]:
    groups = yaml.safe_load((collection / "meta/runtime.yml").read_text()).get("action_groups", {})
    return {group: [name.removeprefix(_PREFIX) for name in members] for group, members in groups.items()}


def _plugin(parts: Mapping[str, Any]) -> Iterator[_Name]:
    yield from _options(parts["doc"].get("options"), "suboptions")
    yield from _return_values(parts["return"])
    for place, name in enumerate(re.findall(r"\w+", str(parts["doc"].get("positional", ""))), 1):
        yield "positional argument", f"{place}={name}"


def _options(options: Mapping[str, Any] | None, nested: str, parent: str = "") -> Iterator[_Name]:
    """An alias counts as an option, so an option may get a new name if it keeps the old one as an alias."""
    for name, option in (options or {}).items():
        spellings = [parent + spelling for spelling in (name, *option.get("aliases", []))]
        if option.get("required"):
            yield "required", "|".join(spellings)
        for spelling in spellings:
            yield "option", spelling
            yield from (("choice", f"{spelling}={choice}") for choice in _choices(option))
            yield from _options(option.get(nested), nested, f"{spelling}.")


def _choices(option: Mapping[str, Any]) -> list[object]:
    described = "".join(_DESCRIBED_CHOICES.findall(str(option.get("description"))))
    return list(option.get("choices") or re.findall(r"V\(([^)]*)\)", described))


def _return_values(values: Mapping[str, Any] | None, parent: str = "") -> Iterator[_Name]:
    for name, value in (values or {}).items():
        yield "return value", parent + name
        yield from _return_values(value.get("contains"), f"{parent}{name}.")


def _by_kind(names: list[_Name]) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for kind, name in sorted(set(names)):
        kinds.setdefault(kind, []).append(name)
    return kinds
