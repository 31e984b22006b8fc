"""The cluster's side of a kubelet's serving authentication. It grants the rights, and reads what the node cannot."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Optional

from ..._base import addresses, codec
from ..._base.errors import InvalidInput, Problems
from ..._host.files import Changes
from ..._k8s import kubeconfig, login
from ..._k8s.client import Object
from . import ca_bundle, client_ca, rights, shared_rbac
from .client_ca import ClientCa
from .request import ConfigMap, Request, read_request

_PUBLISHED = ConfigMap("kube-system", "extension-apiserver-authentication", "client-ca-file")


@dataclass(frozen=True)
class Findings:
    """What the module kubelet_auth_rights passes to kubelet_auth_node."""

    front_proxy_cas: list[str] = field(default_factory=list)
    cluster_cas: list[str] = field(default_factory=list)
    # The ConfigMap's CA. It is set when the node's right to read it is new or, in check mode, not granted yet.
    foreseen: Optional[ClientCa] = None
    # True in check mode if the cluster is not built yet.
    unbuilt: bool = False


def converge(options: Mapping[str, Any], changes: Changes, warn: Callable[[str], None]) -> dict[str, str]:
    problems, present = Problems(), options["state"] == "present"
    request = read_request(options, problems)
    wanted = _wanted(options, request, problems) if present else []
    problems.raise_if_any()
    if (
        changes.check_mode
        and request.kubeconfig
        and not any(map(os.path.exists, kubeconfig.paths_in(request.kubeconfig)))
    ):
        warn(f"{request.kubeconfig} does not exist yet, so the kubelets' rights and client CA are not checked")
        if present:
            changes.note("grant the rights of serving authentication")
        return {"findings": codec.dumps(Findings(unbuilt=True)), "server": ""}
    context = kubeconfig.find(request.kubeconfig)
    if context is None:
        raise InvalidInput(f"cannot grant rights: {kubeconfig.LOOKED_IN}")
    client, findings, found = login.client(context, attempts=8), Findings(), None
    if present:
        published = client_ca.read_configmap(client, _PUBLISHED) or {}
        front_proxy_cas = ca_bundle.fingerprints_in(published.get(client_ca.FRONT_PROXY_KEY))
        findings = Findings(front_proxy_cas, ca_bundle.fingerprints_in(published.get(_PUBLISHED.key)))
    if present and request.configmap:
        # A ConfigMap that is missing or invalid is refused before any right is granted.
        known = replace(request, front_proxy_cas=findings.front_proxy_cas)
        found = client_ca.from_configmap(client, request.configmap, known)
    shared_rbac.hold(client, options["holder"], wanted, changes)
    findings = replace(findings, foreseen=found if changes.actions else None)
    return {"findings": codec.dumps(findings), "server": addresses.without_password(context.cluster["server"])}


def _wanted(options: Mapping[str, Any], request: Request, problems: Problems) -> list[Object]:
    wanted = rights.for_apiserver(options["apiserver_user"])
    wanted += rights.for_metrics(rights.read_subjects(options["metrics_readers"], "metrics_readers", problems))
    readers = rights.read_subjects(options["configmap_readers"], "configmap_readers", problems)
    identity = rights.NODES
    if name := options["virtual_name"]:
        with problems.about("virtual_name"):
            if addresses.dns_name(name) != name:
                raise InvalidInput(f"{name!r} is not a node's name; did you mean {addresses.dns_name(name)}?")
        identity = rights.user(f"system:node:{name}")
        wanted += rights.for_virtual(identity, options["virtual_cluster_roles"])
    return wanted + (rights.for_configmap(request.configmap, readers or [identity]) if request.configmap else [])
