"""The variables of the balancer role."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.options import PORT, number, option


@dataclass(frozen=True)
class BalancerOptions:
    port: int = option(PORT, 7445, "Where it listens on 127.0.0.1.")
    check_seconds: int = option(number(1, 60), 2, "How often it asks each API server whether it is ready.")
