"""Finds the collection's modules, the public and the internal ones alike."""

import importlib
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "plugins/modules"
MODULES = sorted(FOLDER.rglob("*.py"))


def task_name(path):
    """What a task calls the module, without the collection's name."""
    return ".".join(path.relative_to(FOLDER).with_suffix("").parts)


def module_named(name):
    (path,) = (path for path in MODULES if path.stem == name)
    return importlib.import_module(f"ansible_collections.boatyard.kube.plugins.modules.{task_name(path)}")


def tasks_in(path):
    """The tasks of a playbook or a task file in their order, with those of the files and roles that it imports."""
    path = ROOT / path

    def walk(entries):
        for entry in entries:
            role = entry.get("ansible.builtin.import_role")
            if "hosts" in entry or "block" in entry:
                yield from walk(entry.get("tasks") or entry["block"])
            elif role:
                name = role["name"].removeprefix("boatyard.kube.")
                yield from tasks_in(f"roles/{name}/tasks/{role.get('tasks_from', 'main')}.yml")
            elif "ansible.builtin.import_tasks" in entry:
                yield from tasks_in(path.parent / entry["ansible.builtin.import_tasks"])
            else:
                yield entry

    return list(walk(yaml.safe_load(path.read_text())))


def steps_in(path):
    """The parts of the plan that those tasks run."""
    mappings = [value for task in tasks_in(path) for value in task.values() if isinstance(value, dict)]
    plans = [arguments["plan"] for arguments in mappings if "plan" in arguments]
    entries = [entry for plan in plans for entry in (plan if isinstance(plan, list) else [plan])]
    return [entry["step"] if isinstance(entry, dict) else entry for entry in entries]
