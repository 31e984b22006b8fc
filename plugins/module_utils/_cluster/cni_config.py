"""Reads a CNI configuration of the user's."""

from __future__ import annotations

import json
import re
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems

_VERSIONS = ("0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")


def read(value: object) -> dict[str, Any]:
    """A list of plugins, also if a single plugin's configuration was given."""
    config, problems = values.mapping(_parsed(value) if isinstance(value, str) else value), Problems()
    if not config:
        return {}
    if "plugins" not in config and "type" in config:
        head: dict[str, Any] = {key: config.pop(key) for key in ("cniVersion", "name") if key in config}
        config = {**head, "plugins": [config]}
    if config.get("cniVersion") not in _VERSIONS:
        problems.add(f"cniVersion must be one of {', '.join(_VERSIONS)}")
    if not _is_name(config.get("name")):
        problems.add("name must be the network's name, of letters, digits, _, . and -")
    plugins = config.get("plugins")
    if not isinstance(plugins, list) or not plugins:
        problems.add("it needs plugins, a list with at least one entry, or the type of a single plugin")
    for position, plugin in enumerate(plugins if isinstance(plugins, list) else [], 1):
        if not isinstance(plugin, dict) or not _is_name(plugin.get("type")):
            problems.add(f"plugin {position} needs a type, the name of a program in /opt/cni/bin")
        elif (ipam := plugin.get("ipam")) and not (isinstance(ipam, dict) and _is_name(ipam.get("type"))):
            problems.add(f"the ipam of plugin {position} needs a type, such as host-local")
    problems.raise_if_any()
    return config


def programs(config: dict[str, Any]) -> set[str]:
    """Every type that it names, also inside a plugin that delegates to others."""
    found, pending = set(), list(config.get("plugins", []))
    while pending:
        item = pending.pop()
        if isinstance(item, dict) and isinstance(item.get("type"), str):
            found.add(item["type"])
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else []
    return found


def _parsed(text: str) -> object:
    try:
        return json.loads(text.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        raise InvalidInput(f"it is neither a mapping nor JSON text: {error.msg}, at line {error.lineno}") from None
    except (RecursionError, ValueError):
        raise InvalidInput("it is nested too deeply, or has a number that is too long") from None


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", value))
