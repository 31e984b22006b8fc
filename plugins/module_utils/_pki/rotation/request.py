"""What the controller asks of a rotation."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._k8s.client import Access

PODS, NODES, TOKENS = CONCERNS = ("pods", "nodes", "tokens")


@dataclass(frozen=True)
class Request:
    access: Access
    parts: list[str]
    # The names of the nodes that this run reaches.
    nodes: list[str]
    # True if some control plane has not yet recorded that the last rotation is done.
    unfinished: bool = False
    roll_pods: bool = False
    renew_tokens: bool = False
    disregard: list[str] = field(default_factory=list)
    timeout: float = 300
