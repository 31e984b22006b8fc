"""Builds the steps of a plan. A step gives the options of one task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..._base import codec
from ..._host.component import Component
from . import immutable_settings
from .context import HostContext

Step = Callable[[HostContext], dict[str, Any]]


def spec(planner: Callable[[HostContext], object]) -> Step:
    return lambda context: {"spec": codec.dumps(planner(context))}


def component(planner: Callable[[HostContext], Component]) -> Step:
    return spec(lambda context: completed(context, planner(context)))


def completed(context: HostContext, planned: Component) -> Component:
    return replace(
        planned,
        pending=context.pending,
        records={**planned.records, **immutable_settings.records(context, planned.name)},
    )
