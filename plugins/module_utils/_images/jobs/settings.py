"""The `jobs` option: where and how the workers run."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._base import values
from ..._base.errors import InvalidInput, Problems
from ..._k8s.kinds import NAMESPACE_NAME, OBJECT_NAME
from ..._oci.reference import parse_reference

JOBS_OPTIONS: dict[str, Any] = {
    "image": {"type": "str", "required": True},
    "namespace": {"type": "str"},
    "service_account": {"type": "str"},
    "image_pull_secrets": {"type": "list", "elements": "str", "no_log": False},
    "image_pull_policy": {"type": "str", "choices": ["Always", "IfNotPresent", "Never"]},
    "resources": {"type": "dict"},
    "node_selector": {"type": "dict"},
    "tolerations": {"type": "list", "elements": "dict"},
    "priority_class": {"type": "str"},
    "labels": {"type": "dict"},
    # The URL of a proxy may hold a login.
    "environment": {"type": "raw", "no_log": True},
    "timeout": {"type": "str", "default": "6h"},
    "start_timeout": {"type": "str", "default": "5m"},
}


@dataclass(frozen=True)
class JobSettings:
    image: str
    # An empty namespace means that of the kubeconfig's context.
    namespace: str = ""
    service_account: str = ""
    image_pull_secrets: tuple[str, ...] = ()
    image_pull_policy: str = ""
    resources: Mapping[str, Any] = field(default_factory=lambda: {"requests": {"cpu": "100m", "memory": "256Mi"}})
    node_selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: tuple[Mapping[str, Any], ...] = ()
    priority_class: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    # These times are in seconds.
    timeout: int = 6 * 3600
    start_timeout: int = 300


def parse_jobs(given: Mapping[str, Any]) -> JobSettings:
    """Values that only the API server can validate, such as quantities and tolerations, are not checked here."""
    readers: dict[str, Callable[[Any], Any]] = {
        "image": _image,
        "namespace": lambda name: _name(name, NAMESPACE_NAME),
        "service_account": _name,
        "image_pull_secrets": lambda names: tuple(map(_name, names)),
        "image_pull_policy": values.text,
        "resources": values.mapping,
        "node_selector": _texts,
        "tolerations": lambda entries: tuple(map(values.mapping, entries)),
        "priority_class": _name,
        "labels": _texts,
        "environment": _variables,
        "timeout": _seconds,
        "start_timeout": _seconds,
    }
    problems, parsed = Problems(), {}
    if values.is_unset(given.get("image")):
        problems.add("jobs.image: it is empty; name an image built from the collection's Containerfile")
    for option, read in readers.items():
        if not values.is_unset(given.get(option)):
            with problems.about(f"jobs.{option}"):
                parsed[option] = read(given[option])
    problems.raise_if_any()
    return JobSettings(**parsed)


def _image(text: str) -> str:
    parse_reference(text.strip())
    return text.strip()


def _name(text: str, pattern: re.Pattern[str] = OBJECT_NAME) -> str:
    if not pattern.fullmatch(values.text(text)):
        raise InvalidInput(f"{text!r} is not a name that Kubernetes allows")
    return text.strip()


def _texts(given: object) -> dict[str, str]:
    return {key: values.verbatim(text) for key, text in values.mapping(given).items()}


def _variables(given: object) -> dict[str, str]:
    variables = values.mapping(given)
    if not all(re.fullmatch(r"\w+", name, re.ASCII) for name in variables):
        raise InvalidInput("it is not a dictionary of variables by their names")
    return _texts(variables)


def _seconds(text: str) -> int:
    seconds = math.ceil(values.duration(text))
    if not seconds:
        raise InvalidInput("it must be longer than 0")
    return seconds
