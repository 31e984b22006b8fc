"""Finds the collection's modules, the public and the internal ones alike."""

import importlib
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "plugins/modules"
MODULES = sorted(FOLDER.rglob("*.py"))


def task_name(path):
    """What a task calls the module, without the collection's name."""
    return ".".join(path.relative_to(FOLDER).with_suffix("").parts)


def module_named(name):
    (path,) = (path for path in MODULES if path.stem == name)
    return importlib.import_module(f"ansible_collections.boatyard.kube.plugins.modules.{task_name(path)}")
