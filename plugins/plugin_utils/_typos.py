"""Finds misspelt variables and options, by the argument specs of the roles and the modules."""

from __future__ import annotations

import difflib
import importlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._base.errors import Problems, suggestion
from ..module_utils._cluster import kubespray

_ROLES = Path(__file__).parent.parent.parent / "roles"
# This is stricter than `suggestion`, because an inventory may hold other tools' variables with the same prefixes.
_NEAR = 0.88


@cache
def documented() -> frozenset[str]:
    # The names are found by their indentation, because parsing all the YAML would cost each host a tenth of a second.
    specs = (path.read_text(encoding="utf-8") for path in _ROLES.glob("*/meta/argument_specs.yml"))
    return frozenset(name for text in specs for name in re.findall(r"^ {6}([a-z]+_\w+):", text, re.M))


def misspelt(given: Iterable[str], known: Collection[str]) -> list[str]:
    """Returns a warning for each given name that is close to a known one."""
    by_prefix = defaultdict(list)
    for name in known:
        by_prefix[name.partition("_")[0]].append(name)
    warnings = []
    # The roles register their results under their own prefix.
    for name in sorted(name for name in given if name not in known and not name.endswith("_result")):
        siblings = by_prefix.get(name.lower().partition("_")[0], [])
        for nearest in difflib.get_close_matches(name.lower(), siblings, n=1, cutoff=_NEAR) if siblings else ():
            warnings.append(f"{name} is no variable of boatyard.kube, and has no effect; did you mean {nearest}?")
    return warnings


def warn_of_typos(variables: Mapping[str, Any]) -> None:
    for warning in [*misspelt(variables, documented()), *kubespray.toml_warnings(variables)]:
        Display().warning(warning)


def spec_of(module: str) -> Mapping[str, Any]:
    return dict(importlib.import_module(f"..modules.{module.rpartition('.')[2]}", __package__).ARGUMENT_SPEC)


def refuse_unknown(args: Mapping[str, Any], spec: Mapping[str, Any], problems: Problems) -> None:
    """Refuses unknown options on the controller, since the module would print a secret under a misspelt name."""
    for name in sorted(args.keys() - spec.keys()):
        problems.add(f"unknown option {name!r}{suggestion(name, spec)}")
