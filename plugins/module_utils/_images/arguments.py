"""Reads an image task's arguments as surveys and `-e` give them.

On the controller, unlike `_base.parameters`: a login inside JSON text has to be sealed, and a store in JSON text has to
get the controller's credentials.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems

# An empty entry has a meaning in these, so they are not split here.
_FILTERS = ("includes", "excludes")


def tidied(arguments: Mapping[str, Any], spec: Mapping[str, Any]) -> dict[str, Any]:
    """Without what is unset, and with text decoded where `spec` wants more. The module refuses what is still wrong."""
    problems = Problems()
    result = _options(arguments, spec, "", problems)
    problems.raise_if_any()
    return result


def by_spelling(spec: Mapping[str, Any]) -> dict[str, Any]:
    return {alias: option for name, option in spec.items() for alias in (name, *option.get("aliases", ()))}


def _options(given: Mapping[str, Any], spec: Mapping[str, Any], prefix: str, problems: Problems) -> dict[str, Any]:
    options, result = by_spelling(spec), dict(given)
    for name in [name for name in given if name in options]:
        option = options[name]
        if not values.is_unset(given[name]):
            with problems.about(prefix + name):
                result[name] = _value(given[name], option, prefix + name, problems)
        # For a required one, the module has the better message.
        if _is_unset(result[name], option) and not option.get("required"):
            del result[name]
    return result


def _is_unset(value: object, option: Mapping[str, Any]) -> bool:
    needs_keys = any(inner.get("required") for inner in option.get("options", {}).values())
    return values.is_unset(value) or (needs_keys and value == {})


def _value(value: Any, option: Mapping[str, Any], path: str, problems: Problems) -> Any:
    kind = option.get("type")
    if kind == "list":
        element = {**option, "type": option["elements"]}
        return [_value(item, element, path, problems) for item in _items(value, option["elements"], path)]
    if kind == "dict":
        value = _decoded(value)
        return _options(value, option.get("options", {}), f"{path}.", problems) if isinstance(value, Mapping) else value
    return _text(value, option) if kind in ("str", "path") else value


def _items(value: object, elements: str, path: str) -> list[Any]:
    value = _decoded(value)
    if isinstance(value, str) and elements == "dict" and value.lstrip().startswith("["):
        raise InvalidInput("is text, and not a list in JSON")
    return list(value.split(",")) if isinstance(value, str) and path in _FILTERS else values.items(value)


def _text(value: object, option: Mapping[str, Any]) -> object:
    if isinstance(value, (bool, float)):
        # Both refuse it, where Ansible would turn 1.30 into "1.3".
        return values.secret(value) if option.get("no_log") else values.text(value)
    if not isinstance(value, str) or option.get("no_log") or values.is_unset(value):
        return value
    return value.strip().lower() if value.strip().lower() in option.get("choices", ()) else value.strip()


def _decoded(value: object) -> object:
    if isinstance(value, str) and (text := value.lstrip("\ufeff").strip()).startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return value
