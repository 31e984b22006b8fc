"""Finds the problems that others hide, since a planner stops at the first variable that it refuses.

That variable is given its default, and the host is planned again.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from .._base.errors import Problems
from .._components.common.context import HostContext, HostState, place
from .._components.common.settings import Settings
from .._host.facts import Address, Facts
from . import flag_files, plan, registry, version_choice
from .variables import SECTIONS

EXAMPLE_FACTS = Facts(
    "example",
    "x86_64",
    ["debian"],
    [6, 12],
    "/usr/bin/python3",
    [Address("192.0.2.1", 24, "eth0"), Address("2001:db8::1", 64, "eth0")],
)
# With the defaults of these, a host would be planned for another cluster.
_KEPT = {"kube_control_plane_hosts", "kube_etcd_hosts", "kube_worker", "kube_network", *version_choice.PARTS}
# These can be checked only against a real host.
_OF_A_REAL_HOST = {"kubelet_node_ips", "kube_node_subnets", "kube_api_vip", "kube_artifact_checksums"}


def of_host(name: str, settings: Settings, facts: Facts, reset: Collection[str] = ()) -> list[str]:
    """Returns the problems of the host's plan, but none that names a variable of `reset`, which has its default."""
    given, found = _given(settings), []
    while True:
        refusals, problems = _plan(name, _with_defaults(settings, reset), facts)
        found += [problem for problem in problems if _words(problem).isdisjoint(reset)]
        refused = {variable for refusal in refusals for variable in _subjects(refusal) & given} - {*reset, *_KEPT}
        if not refused:
            return found
        reset = {*reset, *refused}


def of_unread_host(name: str, settings: Settings) -> list[str]:
    """Plans the host as the only control plane, which runs every component."""
    alone = settings.with_options(kube=replace(settings.kube, control_plane_hosts=[name]))
    return of_host(name, alone, EXAMPLE_FACTS, _OF_A_REAL_HOST)


def _plan(name: str, settings: Settings, facts: Facts) -> tuple[list[str], list[str]]:
    """Returns the problems that stop a planner, and all problems."""
    refusals, problems = Problems(), Problems()
    with refusals.about():
        member = place(name, settings, facts)
        context = HostContext(settings, facts, member, state_of=lambda _: HostState(facts=facts, member=member))
        for planner in (plan.setup, *registry.planners_for(context)):
            with refusals.about():
                planner(context)
        plan.check(context, problems)
        flag_files.given_by_variables(context, problems)
    return refusals.found, [*refusals.found, *problems.found]


def _given(settings: Settings) -> set[str]:
    return {
        f"{prefix}_{option}"
        for prefix, cls in SECTIONS.items()
        for option, default in vars(cls()).items()
        if getattr(getattr(settings, prefix), option) != default
    }


def _with_defaults(settings: Settings, variables: Collection[str]) -> Settings:
    sections = {}
    for prefix, cls in SECTIONS.items():
        defaults = {option: value for option, value in vars(cls()).items() if f"{prefix}_{option}" in variables}
        sections[prefix] = replace(getattr(settings, prefix), **defaults)
    return settings.with_options(**sections)


def _subjects(problem: str) -> set[str]:
    """Most problems begin with their variables and a colon. Any other is about all variables that it names."""
    head = problem.partition(": ")[0]
    return _words(head if re.match(r"[a-z]+_", head) else problem)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
