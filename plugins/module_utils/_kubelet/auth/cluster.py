"""The cluster's side of a kubelet's serving authentication. It grants the rights, and reads what the node cannot."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import Any, Optional

from ..._base import addresses, codec
from ..._base.errors import InvalidInput, Problems
from ..._host.module_call import ModuleCall
from ..._k8s import kubeconfig, login
from . import ca_bundle, client_ca, rights, shared_rbac
from .client_ca import ClientCa
from .request import ConfigMap, read_request

_PUBLISHED = ConfigMap("kube-system", "extension-apiserver-authentication", "client-ca-file")


@dataclass(frozen=True)
class ClusterFacts:
    """What the module kubelet_auth_rights passes to kubelet_auth_node."""

    front_proxy_cas: list[str] = field(default_factory=list)
    cluster_cas: list[str] = field(default_factory=list)
    # The ConfigMap's CA. It is set when the node's right to read it is new or, in check mode, not granted yet.
    foreseen: Optional[ClientCa] = None
    # True in check mode if the cluster is not built yet.
    unbuilt: bool = False


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module kubelet_auth_rights."""
    options, changes = call.params, call.changes
    problems, present = Problems(), options["state"] == "present"
    request = read_request(options, problems)
    wanted = rights.wanted(options, request.configmap, problems) if present else []
    problems.raise_if_any()
    if (
        changes.check_mode
        and request.kubeconfig
        and not any(map(os.path.exists, kubeconfig.paths_in(request.kubeconfig)))
    ):
        call.warn(f"{request.kubeconfig} does not exist yet, so the kubelets' rights and client CA are not checked")
        if present:
            changes.note("grant the rights of serving authentication")
        return changes.result(findings=codec.dumps(ClusterFacts(unbuilt=True)), server="")
    context = kubeconfig.find(request.kubeconfig)
    if context is None:
        raise InvalidInput(f"cannot grant rights: {kubeconfig.LOOKED_IN}")
    client, findings, found = login.client(context, attempts=8), ClusterFacts(), None
    if present:
        published = client_ca.read_configmap(client, _PUBLISHED) or {}
        front_proxy_cas = ca_bundle.fingerprints_in(published.get(client_ca.FRONT_PROXY_KEY))
        findings = ClusterFacts(front_proxy_cas, ca_bundle.fingerprints_in(published.get(_PUBLISHED.key)))
    if present and request.configmap:
        # A ConfigMap that is missing or invalid is refused before any right is granted.
        known = replace(request, front_proxy_cas=findings.front_proxy_cas)
        found = client_ca.from_configmap(client, request.configmap, known)
    shared_rbac.converge(client, options["holder"], wanted, changes)
    findings = replace(findings, foreseen=found if changes.actions else None)
    return changes.result(findings=codec.dumps(findings), server=addresses.without_password(context.cluster["server"]))
