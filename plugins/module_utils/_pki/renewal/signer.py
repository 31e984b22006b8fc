"""Signs the other hosts' requests for renewal, on a control plane."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from urllib.parse import quote

from ..._base import paths
from ..._base.errors import Failure
from ..._etcd.client import Etcd, EtcdError, tls_files_of
from ..._host import files, state
from ..._k8s.client import Client, Object, Refused
from ..._k8s.node_names import names_and_addresses
from .. import signing, x509
from ..model import CLUSTER_CA, ETCD_CA
from . import policy
from .config import REQUESTS, SIGNER, Config


def sign_pending(client: Client, config: Config) -> Iterator[str]:
    """Yields a line about each request that it has dealt with."""
    listed = client.items(REQUESTS, {"fieldSelector": f"spec.signerName={SIGNER}"})
    pending = [request for request in listed if not request["status"].get("certificate") and _is_open(request)]
    if not pending:
        return
    found = {name: x509.load_certificate(files.read(paths.certificate(name))) for name in (CLUSTER_CA, ETCD_CA)}
    members = cache(_etcd_members)
    cluster = policy.Cluster(
        {name: authority for name, authority in found.items() if authority},
        {node["metadata"]["name"]: names_and_addresses(node) for node in client.items("/api/v1/nodes")},
        lambda name: name in members(),
        config.node_clients,
    )
    for request in pending:
        title = f"the request {request['metadata']['name']!r} of {request['spec'].get('username')!r}"
        try:
            yield f"{title}: {_decide(client, request, cluster)}"
        except Failure as error:
            # After a conflict or a deletion there is nothing left to do: another control plane was first.
            if not (isinstance(error, Refused) and error.status in (404, 409)):
                yield f"{title} stays pending: {error}"


def _conditions(request: Object) -> list[Object]:
    return list(request["status"].get("conditions") or [])


def _is_open(request: Object) -> bool:
    """A request that is approved and not signed was left by a killed round, or approved by a person."""
    return all(condition["type"] == "Approved" for condition in _conditions(request))


def _decide(client: Client, request: Object, cluster: policy.Cluster) -> str:
    path = f"{REQUESTS}/{quote(request['metadata']['name'], safe='')}"

    def with_condition(kind: str, message: str) -> Object:
        condition = {"type": kind, "status": "True", "reason": "BoatyardRenewal", "message": message}
        return {**request, "status": {"conditions": [*_conditions(request), condition]}}

    try:
        wanted, pem = policy.allowed(request, cluster)
    except policy.Denied as denied:
        kind, part = ("Failed", "status") if _conditions(request) else ("Denied", "approval")
        client.call("PUT", f"{path}/{part}", body=with_condition(kind, str(denied)[:1000]))
        return f"denied, since {denied}"[:1000]
    signed = signing.sign_all(paths.PKI, [wanted], {wanted.name: pem}, {})[wanted.name]
    if not _conditions(request):
        request = client.call("PUT", f"{path}/approval", body=with_condition("Approved", "It only moves the dates."))
    status = {**request["status"], "certificate": base64.b64encode(signed.encode()).decode()}
    client.call("PUT", f"{path}/status", body={**request, "status": status})
    return f"signed for {wanted.common_name!r}"


def _etcd_members() -> list[str]:
    servers = state.planned("kube-apiserver").get("records", {}).get("etcd_servers", "")
    for url in servers.split(","):
        with suppress(EtcdError):
            listed = Etcd(url, tls_files=tls_files_of("apiserver-etcd-client")).ask("cluster/member/list")
            return [member.get("name", "") for member in listed["members"]]
    raise Failure(f"no member of etcd answers at {servers}")
