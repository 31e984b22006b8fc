"""Builds the steps of a plan. A step gives the options of one task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._base import wire
from .._host.component import Component
from . import lasting
from .site import Site

Step = Callable[[Site], dict[str, Any]]


def spec(planner: Callable[[Site], object]) -> Step:
    return lambda site: {"spec": wire.dumps(planner(site))}


def component(planner: Callable[[Site], Component]) -> Step:
    return spec(lambda site: completed(site, planner(site)))


def completed(site: Site, planned: Component) -> Component:
    return replace(planned, pending=site.pending, records={**planned.records, **lasting.records(site, planned.name)})
