"""Rewrites a module's parameters from the spellings of surveys and `-e` into those that Ansible's validation takes."""

from __future__ import annotations

from collections.abc import Container, Mapping
from contextlib import suppress
from typing import Any

from . import values
from .errors import InvalidInput, Problems

# Here empty text turns the default off.
_EMPTY_IS_A_VALUE = ("admin_copy", "apiserver_user", "kubeconfig")


def tidied(
    given: Mapping[str, Any], spec: Mapping[str, Any], problems: Problems, rivals: Container[str] = (), prefix: str = ""
) -> dict[str, Any]:
    """What cannot be read is left as it is, for that validation to refuse. `rivals` exclude one another."""
    options = {alias: option for name, option in spec.items() for alias in (name, *option.get("aliases", ()))}
    result = {}
    for name, value in given.items():
        option = options.get(name)
        if option is None or option.get("type") == "raw":
            result[name] = value
        elif not values.is_unset(value):
            result[name] = _value(value, option, problems, prefix + name)
        elif name in _EMPTY_IS_A_VALUE or (_is_free_text(option) and name not in rivals):
            result[name] = value
    return result


def _is_free_text(option: Mapping[str, Any]) -> bool:
    return option.get("type") in ("str", "path") and not option.get("default") and "choices" not in option


def _value(value: Any, option: Mapping[str, Any], problems: Problems, name: str) -> Any:
    kind = option.get("type")
    if kind == "list" and isinstance(value, (str, list)):
        element = {**option, "type": option.get("elements")}
        return [_value(item, element, problems, name) for item in values.items(value)]
    if kind == "dict" and "options" in option:
        with suppress(InvalidInput):
            value = values.mapping(value) if isinstance(value, str) else value
        return tidied(value, option["options"], problems, (), f"{name}.") if isinstance(value, Mapping) else value
    # Ansible would make "1.3" of 1.30, and "83" of the secret 0123.
    if kind == "str" and isinstance(value, (int, float) if option.get("no_log") else float):
        problems.add(f"{name}: YAML did not read this as text; quote it")
    if kind == "str" and isinstance(value, str):
        return next((word for word in option.get("choices", ()) if word.lower() == value.strip().lower()), value)
    return value
