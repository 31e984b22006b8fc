"""The ConfigMaps in which a cluster publishes its CAs to pods and extension API servers."""

from __future__ import annotations

from ..._base import pem
from ..._base.errors import some
from ..._host.files import Changes
from ..._host.waiting import wait_until
from ..._k8s.client import Client, Object, Refused

ROOT_CA = "kube-root-ca.crt"
_AUTHENTICATION = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"


def await_publication(client: Client, bundle: str, timeout: float) -> dict[str, str]:
    """Waits until every namespace has `bundle`. Returns when each got it, or "" for one that never had another."""
    published: dict[str, str] = {}

    def unmet() -> list[str]:
        namespaces = client.items("/api/v1/namespaces")
        terminating = {item["metadata"]["name"] for item in namespaces if item["metadata"].get("deletionTimestamp")}
        behind = []
        for found in client.items("/api/v1/configmaps", {"fieldSelector": f"metadata.name={ROOT_CA}"}):
            namespace = found["metadata"]["namespace"]
            if pem.fingerprints(found.get("data", {}).get("ca.crt")) == pem.fingerprints(bundle):
                published[namespace] = _changed_at(found["metadata"])
            elif namespace not in terminating:
                behind.append(namespace)
        return [f"the controller manager has not published the CAs to {ROOT_CA} in {some(behind)}"] * bool(behind)

    wait_until(unmet, timeout)
    return published


def remove_authorities(client: Client, fingerprints: list[str], changes: Changes) -> None:
    """Removes CAs from extension-apiserver-authentication, since API servers remove only expired ones from it."""
    for attempts_left in reversed(range(5)):
        found = client.get(_AUTHENTICATION) or {}
        data = {
            key: pem.without(value, fingerprints)
            for key, value in found.get("data", {}).items()
            if set(pem.fingerprints(value)).intersection(fingerprints)
        }
        if not data:
            return
        patch = {"metadata": {"resourceVersion": found["metadata"]["resourceVersion"]}, "data": data}
        try:
            client.patch(_AUTHENTICATION, "merge-patch+json", patch)
        except Refused as error:
            if error.status != 409 or not attempts_left:
                raise
        else:
            changes.note("take the old CAs out of the ConfigMap extension-apiserver-authentication")
            return


def _changed_at(metadata: Object) -> str:
    created = metadata["creationTimestamp"]
    writes = [entry.get("time", created) for entry in metadata.get("managedFields", []) if _has_bundle(entry)]
    return "" if max(writes, default=created) == created else str(max(writes))


def _has_bundle(entry: Object) -> bool:
    return "f:ca.crt" in entry.get("fieldsV1", {}).get("f:data", {})
