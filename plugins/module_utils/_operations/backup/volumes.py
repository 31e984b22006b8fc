"""Names the PersistentVolumes, whose data no backup holds."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ..._base.errors import some
from ..._k8s.client import Client, Object

HOSTNAME_LABEL = "kubernetes.io/hostname"
_MOST_NAMED = 20


@dataclass(frozen=True)
class Volume:
    name: str
    # The claim as NAMESPACE/NAME. It is empty if the volume is not bound.
    claim: str = ""
    # The nodes that the volume's affinity selects by name.
    nodes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        details = [*([f"claim {self.claim}"] if self.claim else []), *(f"on {node}" for node in self.nodes)]
        return f"{self.name} ({', '.join(details)})" if details else self.name


def listed(client: Client) -> list[Volume]:
    return [_volume(found) for found in client.items("/api/v1/persistentvolumes")]


def uncovered(volumes: Sequence[Volume]) -> list[str]:
    titles = [volume.title for volume in volumes]
    return [f"a backup does not hold the data of the PersistentVolumes {some(titles, _MOST_NAMED)}"] if titles else []


def stranded(volumes: Sequence[Volume], kept: Collection[str]) -> list[str]:
    """Returns a warning for each volume whose nodes are all gone. `kept` names the nodes that still exist."""
    return [
        f"the PersistentVolume {volume.title} was on a machine that is gone, so its pod cannot start or finds no data; "
        "bring the data back, and make a volume for it on a node that exists"
        for volume in volumes
        if volume.nodes and not any(node in kept for node in volume.nodes)
    ]


def _volume(found: Object) -> Volume:
    spec = found["spec"]
    claim = spec.get("claimRef")
    terms = spec.get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", [])
    rules = (rule for term in terms for rule in (*term.get("matchExpressions", ()), *term.get("matchFields", ())))
    by_name = (rule for rule in rules if rule["key"] in (HOSTNAME_LABEL, "metadata.name") and rule["operator"] == "In")
    nodes = sorted({node for rule in by_name for node in rule["values"]})
    return Volume(found["metadata"]["name"], f"{claim.get('namespace')}/{claim.get('name')}" if claim else "", nodes)
