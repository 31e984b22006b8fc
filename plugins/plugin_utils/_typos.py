"""Finds misspelt variables and options, by the argument specs of the roles and the modules."""

from __future__ import annotations

import importlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._base.errors import Problems, suggestion
from ..module_utils._base.typos import misspelt
from ..module_utils._cluster import kubespray

_ROLES = Path(__file__).parent.parent.parent / "roles"


def documented() -> set[str]:
    # By their indentation: parsing all the YAML would cost each host a tenth of a second.
    specs = (path.read_text(encoding="utf-8") for path in _ROLES.glob("*/meta/argument_specs.yml"))
    return {name for text in specs for name in re.findall(r"^ {6}([a-z]+_\w+):", text, re.M)}


def warn_of_typos(variables: Mapping[str, Any]) -> None:
    for warning in [*misspelt(variables, documented()), *kubespray.warnings(variables)]:
        Display().warning(warning)


def spec_of(module: str) -> Mapping[str, Any]:
    return dict(importlib.import_module(f"..modules.{module.rpartition('.')[2]}", __package__).ARGUMENT_SPEC)


def refuse_unknown(args: Mapping[str, Any], spec: Mapping[str, Any], problems: Problems) -> None:
    """On the controller, since the module would print a secret that was given under a misspelt name."""
    for name in sorted(args.keys() - spec.keys()):
        problems.add(f"unknown option {name!r}{suggestion(name, spec)}")
