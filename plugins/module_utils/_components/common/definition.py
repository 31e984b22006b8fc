"""What a component's file tells the registry: where it runs, what it needs, and the steps of its role."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._base import codec
from ..._base.errors import Problems
from ..._host.artifacts import Artifact
from ..._host.component import Component
from ..._pki.model import Certificate
from . import immutable_settings
from .context import HostContext
from .settings import Settings

Planner = Callable[[HostContext], Component]


class Hosts(enum.Enum):
    ALL = enum.auto()
    ETCD = enum.auto()
    CONTROL_PLANES = enum.auto()
    NODES = enum.auto()
    # The primary is the control plane that signs and calls the API in this run.
    PRIMARY = enum.auto()
    NONE = enum.auto()

    def include(self, context: HostContext, is_primary: bool = False) -> bool:
        member = context.member
        return {
            Hosts.ALL: True,
            Hosts.ETCD: member.etcd,
            Hosts.CONTROL_PLANES: member.control_plane,
            Hosts.NODES: member.node is not None,
            Hosts.PRIMARY: is_primary,
            Hosts.NONE: False,
        }[self]


@dataclass(frozen=True)
class Step:
    """Computes the options of the task that has the step's name as its `plan`."""

    module: str
    options: Callable[[HostContext], dict[str, Any]]
    # Every `bootstrap` runs the step on these of its definition's hosts, so the dry run covers it there.
    always_on: Hosts = Hosts.ALL
    # This tells, without a round trip to the host, that there is nothing to do.
    is_idle: Callable[[HostContext], bool] = field(default=lambda _: False)

    def __call__(self, context: HostContext) -> dict[str, Any]:
        return self.options(context)


@dataclass(frozen=True)
class Requirements:
    """What a component needs of the operating system."""

    packages: Sequence[str] = ()
    kernel_modules: Sequence[str] = ()
    users: Sequence[str] = ()
    # Other hosts connect to these TCP ports, each given with its unit. They must be free, and the firewall opens them.
    listeners: Mapping[int, str] = field(default_factory=dict)
    # The firewall also opens these ports, such as 8472/udp.
    open_ports: Sequence[str] = ()


@dataclass(frozen=True)
class Definition:
    # The role's name is also the prefix of the variables in `options`.
    role: str
    options: type | None
    # `bootstrap` runs the component on these hosts.
    hosts: Hosts
    steps: Mapping[str, Step] = field(default_factory=dict)
    # This plans the unit. Downloads, status, upgrade and reset follow from the result.
    component: Planner | None = None
    # These programs run as no unit. They are downloaded with the others, and linked into the PATH.
    commands: Callable[[HostContext], list[Artifact]] = field(default=lambda _: [])
    certificates: Callable[[HostContext], list[Certificate]] = field(default=lambda _: [])
    requirements: Callable[[HostContext], Requirements] = field(default=lambda _: Requirements())
    # This reports the problems that planning the unit would not find.
    check: Callable[[HostContext, Problems], object] = field(default=lambda *_: None)
    # Preflight and `status` show these, and the run goes on.
    warnings: Callable[[HostContext], list[str]] = field(default=lambda _: [])
    # This user must be able to open the files that the variables name. "" means root, and None skips the check.
    opens_files_as: str | None = None
    # This returns, by variable, what else names files that it opens: a configuration document, or a path.
    other_inputs: Callable[[Settings], Mapping[str, Any]] = field(default=lambda _: {})


def spec_step(module: str, planner: Callable[[HostContext], object], **more: Any) -> Step:
    """Returns a step for a module that takes one dataclass as its option `spec`."""
    return Step(module, lambda context: {"spec": codec.dumps(planner(context))}, **more)


def component_step(planner: Planner, immutable: Sequence[str] = (), **more: Any) -> Step:
    """`immutable` are the variables that must not change once the component has run with them."""
    return spec_step("component", lambda context: completed(context, planner(context), immutable), **more)


def completed(context: HostContext, planned: Component, immutable: Sequence[str]) -> Component:
    """Adds the values of the `immutable` variables as records, and the paths that check mode has not written."""
    current = immutable_settings.present(context)
    records = {**planned.records, **{variable: current[variable] for variable in immutable}}
    return replace(planned, pending=context.pending, records=records)


def restarted_if_node_is_gone(context: HostContext, planned: Component) -> Component:
    """Forces a restart if the Node is gone: a kubelet registers it, and flanneld reads its range, only at start."""
    control_planes = context.states_of(context.settings.kube.control_plane_hosts)
    listings = [state.registered for state in control_planes if state.lists_nodes]
    is_gone = listings and context.member.registers and all(context.member.name not in listed for listed in listings)
    if is_gone and planned.name in context.facts.components:
        return replace(planned, restart_reason=f"the Node {context.member.name} is gone")
    return planned
