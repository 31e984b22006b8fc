"""The variables of kubespray's that have one of our names and another form."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

_ARGS, _REGISTRIES = "containerd_extra_args", "containerd_registries"


def translated(variables: Mapping[str, Any]) -> dict[str, Any]:
    found = {name: variables[name] for name in variables.keys() - left_out(variables)}
    if _is_by_host(found.get(_REGISTRIES)):
        found[_REGISTRIES] = [{"host": host, "mirror": mirrors} for host, mirrors in found[_REGISTRIES].items()]
    return found


def left_out(variables: Mapping[str, Any]) -> set[str]:
    return {_ARGS} if _is_toml(variables.get(_ARGS)) else set()


def warnings(variables: Mapping[str, Any]) -> list[str]:
    if not left_out(variables):
        return []
    return [f"{_ARGS} is TOML, as kubespray takes it, and has no effect; move it to containerd_extra_config"]


def _is_toml(value: object) -> bool:
    """It is written for the place where kubespray's own config.toml ends, so it cannot be taken over."""
    return isinstance(value, str) and bool(re.search(r"^[ \t]*\[+\w[^=\n]*\]\s*$", value, re.M))


def _is_by_host(value: object) -> bool:
    """No key of one of our entries has a dot or a port."""
    return isinstance(value, Mapping) and all(re.search("[.:]", str(key)) for key in value)
