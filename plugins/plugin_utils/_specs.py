"""A module's argument spec, for the action that runs it."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

from ..module_utils._base.errors import Problems, suggestion


def spec_of(module: str) -> Mapping[str, Any]:
    return dict(importlib.import_module(f"..modules.{module.rpartition('.')[2]}", __package__).ARGUMENT_SPEC)


def refuse_unknown(args: Mapping[str, Any], spec: Mapping[str, Any], problems: Problems) -> None:
    """On the controller, since the module would print a secret that was given under a misspelt name."""
    for name in sorted(args.keys() - spec.keys()):
        problems.add(f"unknown option {name!r}{suggestion(name, spec)}")
