"""The list of the inventory's releases, which is kept in the cluster so that any control plane can uninstall.

A label on the release would not do alone. Whoever can write a Secret in any namespace could forge one, and so have its
hooks run with the rights of the addon manager.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..._base import codec
from ..._base.errors import Failure
from ..._k8s.apply import MANAGER
from ..._k8s.client import Client
from ..._k8s.kinds import Identity
from .model import Key

FORMAT = 1
NAME = "boatyard-charts"
IDENTITY = Identity("", "ConfigMap", "kube-system", NAME)

_PATH = f"/api/v1/namespaces/kube-system/configmaps/{NAME}"
_KEY = "record.json"


@dataclass(frozen=True)
class _Stored:
    format: int
    # Each entry has a namespace and a name. They are in the order of their installation.
    releases: list[list[str]]


def parse(text: str) -> list[Key]:
    remedy = "delete it; the releases that have left the inventory by then are no longer uninstalled"
    stored = codec.load_stored(_Stored, text, str(IDENTITY), FORMAT, remedy)
    try:
        return [(namespace, name) for namespace, name in stored.releases]
    except (TypeError, ValueError):
        raise Failure(f"{IDENTITY} is damaged; {remedy}") from None


def render(keys: list[Key]) -> str:
    return codec.dumps(_Stored(FORMAT, [list(key) for key in keys]))


def load(client: Client) -> list[Key]:
    found = client.get(_PATH)
    return parse(found.get("data", {}).get(_KEY, "")) if found else []


def save(client: Client, keys: list[Key]) -> None:
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME}, "data": {_KEY: render(keys)}}
    client.patch(_PATH, "apply-patch+yaml", body, {"fieldManager": MANAGER, "force": "true"})
