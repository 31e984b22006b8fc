"""Checks the flags that a user adds to a kubelet's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems
from .._base.versions import Version
from . import field_types, node, protected, schema
from .versions import announced, tables

# These flags take a list of pairs. Each has the sign between key and value, and the field that the flag overrides.
_PAIRS = {
    "eviction-hard": ("<", "evictionHard"),
    "eviction-minimum-reclaim": ("=", "evictionMinimumReclaim"),
    "eviction-soft": ("<", "evictionSoft"),
    "eviction-soft-grace-period": ("=", "evictionSoftGracePeriod"),
    "feature-gates": ("=", "featureGates"),
    "kube-reserved": ("=", "kubeReserved"),
    "qos-reserved": ("=", "qosReserved"),
    "system-reserved": ("=", "systemReserved"),
}
# These flags take one value, which is checked like the field that they override.
_SINGLE = {
    "address": "address",
    "cgroup-driver": "cgroupDriver",
    "container-log-max-files": "containerLogMaxFiles",
    "container-log-max-size": "containerLogMaxSize",
    "cpu-manager-policy": "cpuManagerPolicy",
    "hairpin-mode": "hairpinMode",
    "healthz-bind-address": "healthzBindAddress",
    "healthz-port": "healthzPort",
    "image-gc-high-threshold": "imageGCHighThresholdPercent",
    "image-gc-low-threshold": "imageGCLowThresholdPercent",
    "max-pods": "maxPods",
    "memory-manager-policy": "memoryManagerPolicy",
    "oom-score-adj": "oomScoreAdj",
    "reserved-cpus": "reservedSystemCPUs",
    "tls-min-version": "tlsMinVersion",
    "topology-manager-policy": "topologyManagerPolicy",
    "topology-manager-scope": "topologyManagerScope",
}
_GO_BOOLEAN = "1|t|T|true|True|TRUE|0|f|F|false|False|FALSE"


def check(args: Mapping[str, Any], config: Mapping[str, Any], version: Version, problems: Problems) -> dict[str, Any]:
    """Returns the fields that the valid flags override. `args` is what `flags.read_extra_args` returns."""
    fields: dict[str, Any] = {}
    for name, given in sorted(args.items()):
        words = given or []
        if refusal := protected.flag_refusal(name, words, config):
            problems.add(refusal)
        elif words and (unknown := tables.unknown_flag(name, version)):
            problems.add(unknown)
        elif words:
            with problems.about(name):
                fields.update(_read(name, words, version))
    return fields


def _read(name: str, words: list[str], version: Version) -> dict[str, Any]:
    if name in ("help", "version"):
        raise InvalidInput("would make the kubelet exit at once; remove it")
    if name == "node-labels":
        _check_labels(read_pairs(words, "="))
    if name == "register-with-taints":
        node.read_taints(",".join(words))
    if name == "cloud-provider" and words[-1] not in ("", "external"):
        raise InvalidInput(f"{words[-1]!r} is no longer built in; use external")
    if name in _PAIRS:
        sign, field = _PAIRS[name]
        pairs = read_pairs(words, sign)
        _check_types(
            list(pairs.values()), {"feature-gates": "bool", "eviction-soft-grace-period": "duration"}.get(name)
        )
        return {field: schema.FIELDS[field](pairs, version)}
    _check_types(words, tables.flags(version.minor if tables.covers(version) else announced.NEWEST).get(name))
    return {_SINGLE[name]: schema.FIELDS[_SINGLE[name]](words[-1], version)} if name in _SINGLE else {}


def _check_types(words: list[str], kind: str | None) -> None:
    """A flag's value is passed on as written, so it must be in Go's own spelling."""
    for word in words:
        if kind == "bool" and not re.fullmatch(_GO_BOOLEAN, word):
            raise InvalidInput(f"{word!r} is neither true nor false")
        if kind == "int":
            values.integer(word, -schema.INT64, schema.INT64)
        if kind == "duration" and "d" in word and (hours := field_types.duration(word)):
            raise InvalidInput(f"{word!r} counts days, which a flag cannot; write {hours}")
        if kind == "duration":
            field_types.duration(word[1:] if word.startswith("-") else word)


def read_pairs(words: list[str], sign: str) -> dict[str, str]:
    split = [item.partition(sign) for word in words for item in word.split(",") if item]
    for key, found, _ in split:
        if not found:
            raise InvalidInput(f"{key!r} is not of the form key{sign}value")
    return {key.strip(): value.strip() for key, _, value in split}


def _check_labels(labels: Mapping[str, str]) -> None:
    problems = Problems()
    with problems.about():
        node.read_labels(labels)
    for key in labels:
        if not node.may_set_itself(key):
            problems.add(f"a kubelet may not give itself {key}; move it to the labels, which are set through the API")
    problems.raise_if_any()
