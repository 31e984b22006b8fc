"""The RBAC objects that serving authentication needs."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..._base import addresses
from ..._base.errors import InvalidInput, Problems
from ..._k8s import rbac
from ..._k8s.client import Object
from .request import ConfigMap

PREFIX = "boatyard:kubelet-auth"
NODES = rbac.subject("Group", "system:nodes")


def wanted(options: Mapping[str, Any], configmap: ConfigMap | None, problems: Problems) -> list[Object]:
    """Returns the objects that the options of the module kubelet_auth_rights ask for."""
    apiserver = options["apiserver_user"]
    objects = [grant("system:kubelet-api-admin", rbac.subject("User", apiserver))] if apiserver else []
    objects += for_metrics(_read_subjects(options["metrics_readers"], "metrics_readers", problems))
    readers = _read_subjects(options["configmap_readers"], "configmap_readers", problems)
    identity = NODES
    if name := options["virtual_name"]:
        with problems.about("virtual_name"):
            if addresses.dns_name(name) != name:
                raise InvalidInput(f"{name!r} is not a node's name; did you mean {addresses.dns_name(name)}?")
        identity = rbac.subject("User", f"system:node:{name}")
        roles = dict.fromkeys(["system:auth-delegator", *options["virtual_cluster_roles"]])
        objects += [grant(role, identity) for role in roles]
    return objects + (for_configmap(configmap, readers or [identity]) if configmap else [])


def for_metrics(readers: list[Object]) -> list[Object]:
    name = f"{PREFIX}:metrics"
    # nodes/proxy is never granted, since even `get` on it allows running commands in every pod.
    role = rbac.role(name, [rbac.rule("", ["nodes/metrics", "nodes/stats"], ["get"])])
    return [role, *(grant(name, reader) for reader in readers)] if readers else []


def for_configmap(configmap: ConfigMap, readers: list[Object]) -> list[Object]:
    name = f"{PREFIX}:{configmap.name}"
    role = rbac.role(name, [rbac.rule("", ["configmaps"], ["get"], configmap.name)], configmap.namespace)
    return [role, *(grant(name, reader, configmap.namespace) for reader in readers)]


def grant(role: str, subject: Object, namespace: str = "") -> Object:
    """Makes one binding for each role and subject, so that hosts with different variables never undo each other's."""
    digest = hashlib.sha256(repr([role, sorted(subject.items())]).encode()).hexdigest()[:8]
    readable = re.sub(r"[^\w.:-]", "-", f"{role.removeprefix(PREFIX + ':')}:{subject['name']}")[:150]
    return rbac.binding(f"{PREFIX}:{readable}:{digest}", role, subject, namespace=namespace)


def _read_subjects(given: Sequence[Mapping[str, str]], option: str, problems: Problems) -> list[Object]:
    subjects = []
    for entry in given:
        account = entry["kind"] == "ServiceAccount"
        if not entry["name"] or account != bool(entry.get("namespace")):
            problems.add(
                f"{option}: {entry['kind']} {entry['name']!r} needs a name and {'a' if account else 'no'} namespace"
            )
        subject = rbac.subject(entry["kind"], entry["name"])
        subjects.append({**subject, "namespace": entry["namespace"]} if account else subject)
    return subjects
