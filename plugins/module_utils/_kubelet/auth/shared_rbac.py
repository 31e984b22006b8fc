"""Manages RBAC objects that hosts share. Each lists the hosts that need it, and is deleted when none is left."""

from __future__ import annotations

import random
import time
from urllib.parse import quote

from ..._base import codec
from ..._base.errors import Failure
from ..._host.files import Changes
from ..._k8s.client import Client, Object, Refused

LABEL, HOLDERS = "boatyard.kube/kubelet-auth", "boatyard.kube/needed-by"
_API = "/apis/rbac.authorization.k8s.io/v1"
_KINDS = ("ClusterRoleBinding", "RoleBinding", "ClusterRole", "Role")
_CONTENT = ("rules", "roleRef", "subjects")
_ATTEMPTS = 60


def converge(client: Client, holder: str, wanted: list[Object], changes: Changes) -> None:
    """Lists `holder` on the objects in `wanted`, and takes it off all others."""
    by_path = {_path(one): one for one in wanted}
    held = []
    for kind in _KINDS:
        listing = client.call("GET", f"{_API}/{kind.lower()}s", {"labelSelector": LABEL})
        held += [_path({**found, "kind": kind}) for found in listing["items"] if holder in _holders(found)]
    for path in dict.fromkeys([*by_path, *held]):
        _reconcile(client, path, holder, by_path.get(path), changes)


def _reconcile(client: Client, path: str, holder: str, wanted: Object | None, changes: Changes) -> None:
    for attempt in range(_ATTEMPTS):
        before = client.get(path)
        after = _desired(before, holder, wanted)
        if _shown(before) == _shown(after):
            return
        try:
            if not changes.check_mode:
                _send(client, path, before, after)
        except Refused as error:
            # A conflict means that another host's task changed the object first, so try again.
            if error.status != 409 and not (before and error.status == 404):
                raise
            time.sleep(random.uniform(0, 0.05 * (attempt + 1)))
            continue
        if after:
            changes.show(_title(after), _shown(before), _shown(after))
        elif before:
            changes.note(f"delete {_title(before)}")
        return
    raise Failure(f"{path} keeps being changed by others; run again with fewer forks")


def _desired(before: Object | None, holder: str, wanted: Object | None) -> Object | None:
    holders = _holders(before) | {holder} if wanted else _holders(before) - {holder}
    if not holders:
        return None
    after = {**(before or {}), **(wanted or {})}
    metadata = dict((before or after)["metadata"])
    metadata["labels"] = {**metadata.get("labels", {}), LABEL: "true"}
    metadata["annotations"] = {**metadata.get("annotations", {}), HOLDERS: ",".join(sorted(holders))}
    return {**after, "metadata": metadata}


def _send(client: Client, path: str, before: Object | None, after: Object | None) -> None:
    if before is None:
        client.call("POST", path.rpartition("/")[0], body=after)
    elif after is None:
        client.call("DELETE", path, body={"preconditions": {"resourceVersion": before["metadata"]["resourceVersion"]}})
    else:
        client.call("PUT", path, body=after)


def _holders(found: Object | None) -> set[str]:
    return set(filter(None, found["metadata"].get("annotations", {}).get(HOLDERS, "").split(","))) if found else set()


def _shown(found: Object | None) -> str:
    if found is None:
        return ""
    return codec.document(
        {"neededBy": sorted(_holders(found)), **{key: found[key] for key in _CONTENT if key in found}}
    )


def _title(found: Object) -> str:
    metadata = found["metadata"]
    return f"{found['kind']} " + "/".join(filter(None, [metadata.get("namespace"), metadata["name"]]))


def _path(found: Object) -> str:
    metadata = found["metadata"]
    scope = f"/namespaces/{metadata['namespace']}" if metadata.get("namespace") else ""
    return f"{_API}{scope}/{found['kind'].lower()}s/{quote(metadata['name'], safe='')}"
