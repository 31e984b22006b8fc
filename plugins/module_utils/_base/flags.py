"""Command-line flags of Kubernetes' programs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from . import values
from .errors import InvalidInput, Problems
from .options import Kind


def read_extra_args(value: object) -> dict[str, Any]:
    """Returns the values by flag name, without dashes. A list repeats a flag, and null removes a default one."""
    if isinstance(value, str) and value.lstrip().startswith("--"):
        # The text is written like a command line, where a comma may be part of a value.
        value = [word for word in re.split(r"[\s,]+(?=--)|[\r\n]+", value.strip(", \r\n")) if word]
    problems, flags = Problems(), {}
    for written, given in values.pairs(value).items():
        name = written.lstrip("-").replace("_", "-")
        with problems.about(written):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", name):
                raise InvalidInput("is not a flag's name")
            repeated = given if isinstance(given, list) else [given]
            # A float is fine for a rate, but YAML has turned the version 1.30 into 1.3.
            damaged = name.endswith("-version") and re.fullmatch(r"[0-9]+\.[0-9]", str(given))
            read = values.verbatim if damaged else _word
            flags[name] = None if given is None else [read(item) for item in repeated]
    problems.raise_if_any()
    return flags


EXTRA_ARGS = Kind(read_extra_args, {"type": "raw"})


def render(defaults: Mapping[str, Any], extra: Mapping[str, Any]) -> list[str]:
    """Returns sorted `--name=value` words. Unset defaults are left out, and `extra` overrides the defaults."""
    flags = {**{name: value for name, value in defaults.items() if value != ""}, **extra}
    return [
        f"--{name}={_word(item)}"
        for name, value in sorted(flags.items())
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


def value_of(name: str, args: list[str]) -> str:
    """Returns the flag's last value in `args`, which is the one that a program uses."""
    return next((arg.partition("=")[2] for arg in reversed(args) if arg.startswith(f"--{name}=")), "")


def joined(pairs: Mapping[str, Any]) -> str:
    return ",".join(f"{key}={_word(value)}" for key, value in sorted(pairs.items()))


def _word(value: object) -> str:
    if isinstance(value, (bool, float)):
        return str(value).lower()
    return values.verbatim(value)
