"""Finds what a playbook or a role hands to its caller: the keys of set_stats, and public registered variables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

_SECTIONS = ("pre_tasks", "tasks", "post_tasks", "block", "rescue", "always")


def of_playbook(collection: Path, path: Path) -> Iterator[tuple[str, str]]:
    return _results(collection, path, set())


def of_role(collection: Path, role: str, entry_point: str) -> Iterator[tuple[str, str]]:
    return _results(collection, _role_tasks(collection, role, entry_point), set())


def _results(collection: Path, path: Path, seen: set[Path]) -> Iterator[tuple[str, str]]:
    if path in seen or not path.exists():
        return
    seen.add(path)
    for task in _tasks(_parsed(path.read_text())):
        if not task.get("register", "_").startswith("_"):
            yield "registered variable", task["register"]
        yield from (("set_stats key", key) for key in _keys(task.get("set_stats", {}).get("data")))
        for included in _included(collection, path.parent, task):
            yield from _results(collection, included, seen)


@cache
def _parsed(text: str) -> Any:
    return yaml.safe_load(text)


def _tasks(entries: list[dict[str, Any]] | None) -> Iterator[dict[str, Any]]:
    """Plays and blocks are among them."""
    for entry in entries or []:
        yield {key.removeprefix("ansible.builtin."): value for key, value in entry.items()}
        for section in _SECTIONS:
            yield from _tasks(entry.get(section))


def _keys(data: object, parent: str = "") -> Iterator[str]:
    """Those that a template computes are not seen."""
    for key, value in data.items() if isinstance(data, dict) else ():
        yield parent + key
        yield from _keys(value, f"{parent}{key}.")


def _included(collection: Path, folder: Path, task: dict[str, Any]) -> Iterator[Path]:
    for action, value in task.items():
        if action in ("import_role", "include_role"):
            yield _role_tasks(collection, value["name"], value.get("tasks_from", "main"))
        elif action == "roles":
            yield from (_role_tasks(collection, role if isinstance(role, str) else role["role"]) for role in value)
        elif action in ("import_playbook", "import_tasks", "include_tasks"):
            # A template may name any file that fits around it.
            yield from folder.glob(re.sub(r"\{\{.*\}\}", "*", value if isinstance(value, str) else value["file"]))


def _role_tasks(collection: Path, role: str, entry_point: str = "main") -> Path:
    return (collection / "roles" / role.removeprefix("boatyard.kube.") / "tasks" / entry_point).with_suffix(".yml")
