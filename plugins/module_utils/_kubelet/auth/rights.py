"""The RBAC objects that serving authentication needs."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence

from ..._base.errors import Problems
from ..._k8s.client import Object
from .request import ConfigMap

RBAC = "rbac.authorization.k8s.io"
PREFIX = "boatyard:kubelet-auth"
NODES = {"kind": "Group", "name": "system:nodes", "apiGroup": RBAC}


def user(name: str) -> Object:
    return {"kind": "User", "name": name, "apiGroup": RBAC}


def read_subjects(given: Sequence[Mapping[str, str]], option: str, problems: Problems) -> list[Object]:
    subjects = []
    for entry in given:
        account = entry["kind"] == "ServiceAccount"
        if not entry["name"] or account != bool(entry.get("namespace")):
            problems.add(
                f"{option}: {entry['kind']} {entry['name']!r} needs a name and {'a' if account else 'no'} namespace"
            )
        where = {"namespace": entry["namespace"]} if account else {"apiGroup": RBAC}
        subjects.append({"kind": entry["kind"], "name": entry["name"], **where})
    return subjects


def for_apiserver(name: str) -> list[Object]:
    return [grant("system:kubelet-api-admin", user(name))] if name else []


def for_metrics(readers: list[Object]) -> list[Object]:
    # nodes/proxy is never granted, since even `get` on it allows running commands in every pod.
    rule = {"apiGroups": [""], "resources": ["nodes/metrics", "nodes/stats"], "verbs": ["get"]}
    name = f"{PREFIX}:metrics"
    role = _object("ClusterRole", name, rules=[rule])
    return [role, *(grant(name, reader) for reader in readers)] if readers else []


def for_configmap(configmap: ConfigMap, readers: list[Object]) -> list[Object]:
    rule = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [configmap.name], "verbs": ["get"]}
    name = f"{PREFIX}:{configmap.name}"
    role = _object("Role", name, configmap.namespace, rules=[rule])
    return [role, *(grant(name, reader, configmap.namespace) for reader in readers)]


def for_virtual(identity: Object, cluster_roles: Sequence[str]) -> list[Object]:
    return [grant(role, identity) for role in dict.fromkeys(["system:auth-delegator", *cluster_roles])]


def grant(role: str, subject: Object, namespace: str = "") -> Object:
    """Makes one binding for each role and subject, so that hosts with different variables never undo each other's."""
    digest = hashlib.sha256(repr([role, sorted(subject.items())]).encode()).hexdigest()[:8]
    readable = re.sub(r"[^\w.:-]", "-", f"{role.removeprefix(PREFIX + ':')}:{subject['name']}")[:150]
    kind = "Role" if namespace else "ClusterRole"
    reference = {"apiGroup": RBAC, "kind": kind, "name": role}
    return _object(f"{kind}Binding", f"{PREFIX}:{readable}:{digest}", namespace, roleRef=reference, subjects=[subject])


def _object(kind: str, name: str, namespace: str = "", **content: object) -> Object:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": metadata, **content}
