"""Finds the values in etcd that are not under the key that writes, and has the API server write them again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from ..._base.errors import Failure
from ..._base.formatting import readable_size
from ..._etcd.key_space import KeySpace
from ..._k8s.apply import MANAGER
from ..._k8s.client import Client, Refused, Unreachable
from ..._pki.encryption_edits import Config, written_prefixes
from .api_server import METADATA, METADATA_LIST, ApiServer

_ENCRYPTED = b"k8s:enc:"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# A built-in resource has the folder of its name in etcd, except for these.
_FOLDERS = {
    "apiservices": "apiregistration.k8s.io/apiservices",
    "customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions",
    "endpoints": "services/endpoints",
    "ingresses": "ingress",
    "nodes": "minions",
    "replicationcontrollers": "controllers",
    "services": "services/specs",
}
_MOST_LISTED = 20
# etcd fills its pages only partly.
_STORED_PER_BYTE = 2
# A webhook that is down makes every request wait, so the rewrite gives up after this many in a row.
_MOST_UNANSWERED = 3


@dataclass(frozen=True)
class Resource:
    # Its name in the EncryptionConfiguration.
    name: str
    # The path of its group's version. It is empty if the API does not serve the resource.
    api: str
    etcd: KeySpace
    folder: str
    # A value that needs no old key starts with this. It is empty if the resource is not to be encrypted.
    prefix: bytes

    @property
    def plural(self) -> str:
        return self.name.partition(".")[0]

    def is_old(self, value: bytes) -> bool:
        return not value.startswith(self.prefix) if self.prefix else value.startswith(_ENCRYPTED)

    def value_of(self, name: str) -> bytes | None:
        return self.etcd.value(f"{self.folder}/{name}")

    def path_of(self, name: str) -> str:
        namespace, _, own = name.rpartition("/")
        return f"{self.api}{f'/namespaces/{namespace}' if namespace else ''}/{self.plural}/{quote(own, safe='')}"


@dataclass
class _Obstacles:
    """Counts all, and keeps the first ones."""

    count: int = 0
    listed: list[str] = field(default_factory=list)

    def add(self, line: str) -> None:
        self.count += 1
        if self.count <= _MOST_LISTED:
            self.listed.append(line)

    def raise_if_any(self, cause: str, changed: bool = False) -> None:
        if self.count:
            more = [f"and {self.count - _MOST_LISTED} more"] if self.count > _MOST_LISTED else []
            raise Failure("\n- ".join([cause, *self.listed, *more]), changed=changed)


def resources(config: Config, server: ApiServer, client: Client) -> list[Resource]:
    found = []
    for name, prefix in written_prefixes(config).items():
        plural, _, group = name.partition(".")
        is_custom = group and client.get(f"{_DEFINITIONS}/{name}", accept=METADATA)
        folder = f"{group}/{plural}" if is_custom else _FOLDERS.get(plural, plural)
        api = _api_of(plural, group, client)
        # A resource that is neither served nor defined has no objects, and its folder may be another's.
        if api or is_custom:
            found.append(Resource(name, api, server.etcd(name), f"{server.etcd_prefix}/{folder}", prefix))
            _require_found(found[-1], client)
    return found


def old_objects(covered: Sequence[Resource]) -> Iterator[tuple[Resource, str]]:
    """Names each object as `namespace/name`, or as `name`."""
    for resource in covered:
        for key, value in resource.etcd.values(resource.folder):
            if resource.is_old(value):
                yield resource, key.removeprefix(f"{resource.folder}/")


def require_room(covered: Sequence[Resource]) -> None:
    """Until the next compaction, etcd holds each rewritten value twice."""
    stored = (len(value) for item in covered for _, value in item.etcd.values(item.folder) if item.is_old(value))
    needed = sum(stored) * _STORED_PER_BYTE
    for room in (resource.etcd.room() for resource in covered):
        if room is not None and room <= needed:
            raise Failure(
                f"the rewrite could fill etcd, which has {readable_size(max(room, 0))} left and needs about "
                f"{readable_size(needed)}; run boatyard.kube.defragment or raise etcd_quota, and run again"
            )


def rewrite(covered: Sequence[Resource], client: Client) -> int:
    """Returns the number of objects that were written again. It goes on past those that the API server refuses."""
    obstacles, rewritten, unanswered = _Obstacles(), 0, 0
    for resource, name in old_objects(covered):
        try:
            _write_again(resource, name, client)
            rewritten, unanswered = rewritten + 1, 0
        except (Refused, Unreachable) as failure:
            # An object that has gone or was written meanwhile needs no old key.
            if (value := resource.value_of(name)) is not None and resource.is_old(value):
                obstacles.add(f"{resource.name} {name}: {failure}")
                unanswered = unanswered + 1 if isinstance(failure, Unreachable) else 0
        if unanswered == _MOST_UNANSWERED:
            break
    obstacles.raise_if_any(
        "the cluster works on both keys, and can stay as it is; run rotate_encryption_key again once these objects "
        "can be updated, or are deleted:",
        changed=bool(rewritten),
    )
    return rewritten


def require_none_old(covered: Sequence[Resource]) -> None:
    obstacles = _Obstacles()
    for resource, name in old_objects(covered):
        obstacles.add(f"{resource.name} {name}")
    obstacles.raise_if_any(
        "no key is dropped, since etcd has these objects under another than the new one; run rotate_encryption_key "
        "again, and if they stay, look for an API server that writes with other keys:"
    )


def _write_again(resource: Resource, name: str, client: Client) -> None:
    if not resource.api:
        raise Refused("its definition serves no version", 404)
    # An empty patch conflicts with no other write, and is allowed on an immutable Secret. The API server stores an
    # unchanged object if it has read it with another key than its first.
    headers = {"Content-Type": "application/merge-patch+json", "Accept": METADATA}
    client.call("PATCH", resource.path_of(name), {"fieldManager": f"{MANAGER}-rotation"}, {}, headers)


def _api_of(plural: str, group: str, client: Client) -> str:
    versions = (client.get(f"/apis/{group}") or {}).get("versions", []) if group else []
    for path in [f"/apis/{version['groupVersion']}" for version in versions] if group else ["/api/v1"]:
        if any(served["name"] == plural for served in (client.get(path) or {}).get("resources", [])):
            return path
    return ""


def _require_found(resource: Resource, client: Client) -> None:
    """Looks for one of the API's objects in etcd, since a search of the wrong place would prove nothing."""
    listed = resource.api and client.get(f"{resource.api}/{resource.plural}", {"limit": "1"}, METADATA_LIST)
    for item in (listed or {}).get("items") or []:
        name = "/".join(filter(None, (item["metadata"].get("namespace"), item["metadata"]["name"])))
        if resource.value_of(name) is None and client.get(resource.path_of(name), accept=METADATA):
            raise Failure(f"{resource.name} are not in {resource.folder} in etcd, so their keys cannot be checked")
