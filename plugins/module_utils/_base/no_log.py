"""Keeps secret options from corrupting a module's result.

ansible-core 2.19 blanks each no_log value wherever it occurs in a result, so the password `web` would turn the image
`shop/web` into `shop/********`, and a kubeconfig would blank every `v1`. The action plugin therefore wraps each secret
in a marker, which no result contains, and the module unwraps it. No message may quote a secret: nothing would hide it.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from .task_options import by_spelling

_MARKER = "boatyard.kube sealed "


def wrap_secrets(arguments: Mapping[str, Any], spec: Mapping[str, Any]) -> dict[str, Any]:
    return _map_secrets(arguments, spec, lambda secret: _MARKER + json.dumps(secret, default=str))


def unwrap_secrets(params: Mapping[str, Any], spec: Mapping[str, Any]) -> dict[str, Any]:
    def unwrap(value: Any) -> Any:
        return json.loads(value[len(_MARKER) :]) if isinstance(value, str) and value.startswith(_MARKER) else value

    return _map_secrets(params, spec, unwrap)


def _map_secrets(values: Mapping[str, Any], spec: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    def mapped(value: Any, option: Mapping[str, Any]) -> Any:
        if value is not None and option.get("no_log"):
            return change(value)
        if "options" in option and isinstance(value, Mapping):
            return _map_secrets(value, option["options"], change)
        if "options" in option and isinstance(value, list):
            return [mapped(item, option) for item in value]
        return value

    options = by_spelling(spec)
    return {name: mapped(value, options.get(name, {})) for name, value in values.items()}
