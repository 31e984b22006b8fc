"""What the controller asks of a rotation."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._k8s.client import Access

PODS, NODES, TOKENS = CONCERNS = ("pods", "nodes", "tokens")


@dataclass(frozen=True)
class Request:
    access: Access
    parts: list[str]
    # The nodes that the run reaches.
    nodes: list[str]
    # Some control plane has not yet heard that the last rotation is done.
    unfinished: bool = False
    roll_pods: bool = False
    renew_tokens: bool = False
    disregard: list[str] = field(default_factory=list)
    timeout: float = 300
