"""The ConfigMap in which a cluster keeps the encapsulation of its routed network."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.errors import Failure
from .._k8s.client import Access, Client, Object
from . import peers
from .peers import DIRECT, VXLAN

PATH = f"{peers.CONFIG_MAPS}/{peers.CHOICE}"
# Every release has given the route controllers their rights under this name.
USER = "boatyard:routes"
_ROLE = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{USER}"


@dataclass(frozen=True)
class Record:
    encapsulation: str
    # It is false until direct routes have been tried, which takes two nodes.
    final: bool = True

    @property
    def config_map(self) -> Object:
        data = {"format": str(peers.FORMAT), "encapsulation": self.encapsulation, "final": str(self.final).lower()}
        metadata = {"namespace": "kube-system", "name": peers.CHOICE}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def parse(config_map: Object) -> Record:
    data, name = config_map.get("data", {}), f"the ConfigMap kube-system/{peers.CHOICE}"
    if data.get("format", "").isdecimal() and int(data["format"]) > peers.FORMAT:
        raise Failure(f"{name} has format {data['format']}, from a newer release; upgrade boatyard.kube")
    if data.get("encapsulation") not in (DIRECT, VXLAN):
        raise Failure(f"{name} is damaged; delete it, and the next run writes it again from what the nodes use")
    return Record(data["encapsulation"], data.get("final") != "false")


def read(client: Client) -> Record | None:
    """Returns None if the network is new. An older release kept no record, so then the nodes tell."""
    if found := client.get(PATH):
        return parse(found)
    if client.get(_ROLE) is None:
        return None
    tunnels = any(peer.encapsulation == VXLAN for peer in peers_in(client).values())
    return Record(VXLAN if tunnels else DIRECT)


def peers_in(client: Client) -> dict[str, peers.Peer]:
    return {node["metadata"]["name"]: peers.peer_of(node) for node in client.items("/api/v1/nodes")}


def final_choice(access: Access) -> str:
    """Returns "" if there is none yet, or if it cannot be read; the task that keeps it reports why."""
    try:
        record = read(Client(access, attempts=1))
    except Failure:
        return ""
    return record.encapsulation if record and record.final else ""
