"""Builds the roles and bindings that components need."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .client import Object

_GROUP = "rbac.authorization.k8s.io"


def rule(group: str, resources: Sequence[str], verbs: Sequence[str], *names: str) -> dict[str, list[str]]:
    only = {"resourceNames": list(names)} if names else {}
    return {"apiGroups": [group], "resources": list(resources), "verbs": list(verbs), **only}


def role(name: str, rules: list[dict[str, list[str]]], namespace: str = "") -> Object:
    return _object(_role_kind(namespace), name, namespace, rules=rules)


def reader_role(name: str, resources: Mapping[str, list[str]]) -> Object:
    """Returns a ClusterRole that may list and watch `resources`, which are given by API group."""
    return role(name, [rule(group, kinds, ["list", "watch"]) for group, kinds in resources.items()])


def subject(kind: str, name: str) -> dict[str, str]:
    where = {"namespace": "kube-system"} if kind == "ServiceAccount" else {"apiGroup": _GROUP}
    return {"kind": kind, "name": name, **where}


def binding(name: str, role_name: str, *subjects: dict[str, str], namespace: str = "") -> Object:
    kind = _role_kind(namespace)
    return _object(f"{kind}Binding", name, namespace, roleRef=subject(kind, role_name), subjects=list(subjects))


def _role_kind(namespace: str) -> str:
    return "Role" if namespace else "ClusterRole"


def _object(kind: str, name: str, namespace: str, **content: Any) -> Object:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": f"{_GROUP}/v1", "kind": kind, "metadata": metadata, **content}
