"""Finds every reason not to start: first host by host, then for the cluster as a whole."""

from __future__ import annotations

import ipaddress
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from .._base import addresses
from .._base.errors import InvalidInput, Problems, some
from .._components import addons, cilium
from .._components.common import etcd_checks, immutable_settings, releases
from .._components.common.context import HostContext, HostState, Member, local_access, place
from .._components.common.settings import Settings
from .._host.facts import ETCD_SPARE_MIB, Facts
from .._host.named_files import NamedFile
from . import (
    cis,
    file_readers,
    flag_files,
    hidden_problems,
    host_setup,
    network_steps,
    plan,
    primary,
    upstream_support,
    version_choice,
    virtual_address_checks,
)

# Certificates are backdated by more than this, even between a host that is ahead and one that is behind.
MAX_CLOCK_SKEW_SECONDS = 120
NO_CONTROL_PLANE = "there is no control plane: put a host in the group kube_control_plane (kube_control_plane_hosts)"


def host_state(
    name: str,
    settings: Settings,
    facts: Facts,
    clock_skew: float,
    problems: Problems,
    files: Sequence[NamedFile] = (),
    run_key: bytes = b"",
) -> HostState:
    """Checks one host and returns its state. `files` are the host's answers about `flag_files.candidates`."""
    member, changes, named_files, check_image = None, {}, [], ""
    versions, warnings, inventory_files = version_choice.planned(settings), [], []
    unreadable = len(problems.found)
    with problems.about():
        member = place(name, settings, facts)
    if member:
        alone = HostState(facts=facts, member=member)
        context = HostContext(settings, facts, member, state_of=lambda _: alone)
        plan.check(context, problems)
        _check_foreign_programs(context, problems)
        virtual_address_checks.check_host(context, problems)
        warnings = [*plan.warnings(context), *cis.warnings(context)]
        inventory_files = flag_files.given_by_variables(context, problems)
        # The plan's check has reported a kubelet whose version does not fit.
        with suppress(InvalidInput):
            versions[upstream_support.KUBELET] = str(settings.kubelet_version)
        changes, named_files = immutable_settings.changes(context), flag_files.of_user(context, files)
        check_image = releases.sandbox_image(context) if settings.network.checks else ""
        for subnet in map(ipaddress.ip_network, member.subnets):
            for variable in ("pod_cidrs", "service_cidrs"):
                for cidr in getattr(settings.kube, variable):
                    if cidr.version == subnet.version and cidr.overlaps(subnet):
                        problems.add(
                            f"kube_{variable}: {cidr} overlaps the hosts' network {subnet}; choose another range"
                        )
    if len(problems.found) > unreadable:
        for problem in hidden_problems.of_host(name, settings, facts):
            problems.add(problem)
    if abs(clock_skew) > MAX_CLOCK_SKEW_SECONDS:
        problems.add(
            f"the clock is {abs(clock_skew):.0f} s {'ahead of' if clock_skew > 0 else 'behind'} the controller's, "
            "so certificates would be refused; set the wrong one (timedatectl set-ntp true)"
        )
    # A restore that was cut off clears away its own files.
    if facts.etcd_disk_is_full and not facts.restoring:
        problems.add(
            f"there is no space left for etcd: the disk of {facts.etcd_data_dir} has under {ETCD_SPARE_MIB} MiB free; "
            "enlarge it, or move other files off it"
        )
    addon_values = {}
    if member and member.control_plane:
        addon_values = {**addons.shared(settings.addons, run_key), **cilium.shared(settings, run_key)}
    return HostState(
        _distinct(problems.found),
        facts,
        member,
        {**settings.shared(), **addon_values},
        changes=changes,
        named_files=named_files,
        inventory_files=inventory_files,
        file_readers={entry.dest: entry.read_by for entry in settings.host.files},
        access=local_access(settings) if name in settings.kube.control_plane_hosts else None,
        remote_issuers=list(settings.pki.remote_issuers),
        check_image=check_image,
        versions=versions,
        default_versions=settings.default_versions,
        warnings=warnings,
    )


def state_without_control_plane(name: str, settings: Settings, problems: Problems) -> HostState:
    """Checks the variables of a host that is not read, since there is no cluster for it."""
    found = [NO_CONTROL_PLANE, *problems.found, *hidden_problems.of_unread_host(name, settings)]
    return HostState(_distinct(found), shared=settings.shared())


def _distinct(problems: Sequence[str]) -> list[str]:
    """Drops a problem that only repeats another under the name of a second variable."""
    return [problem for problem in dict.fromkeys(problems) if problem.partition(": ")[2] not in problems]


def _check_foreign_programs(context: HostContext, problems: Problems) -> None:
    member, facts = context.member, context.facts
    # Any kubelet is refused, also on a host that would only run etcd: its cluster shares /etc/kubernetes.
    needed = {"kubelet": True, "etcd": member.etcd, "containerd": member.node is not None}
    for name, evidence in facts.foreign.items():
        if needed[name]:
            problems.add(
                f"someone else's {name} is here ({evidence}), and ours cannot run beside it; "
                "take the host out of the inventory, or first move what it runs elsewhere"
            )
    for port, name in host_setup.listeners(context).items():
        if port in facts.listening and name not in facts.components and name not in facts.foreign:
            problems.add(f"another program listens on port {port}, which {name} needs; stop it")


def check_cluster(
    settings: Settings,
    host_states: Mapping[str, HostState],
    in_play: Iterable[str],
    allow: Collection[str] = (),
    only_renews: bool = False,
) -> str:
    """Checks the cluster, and returns the primary control plane. `host_states` has the hosts that answered.

    `allow` names the variables that may differ from the cluster's, and `etcd` if the caller looks after its data.
    A run that `only_renews` certificates starts no new component.
    """
    problems, playing = Problems(), set(in_play)
    _report_hosts(host_states, playing, problems)

    members = {name: state.member for name, state in sorted(host_states.items()) if state.member}
    facts = {name: state.facts for name, state in sorted(host_states.items()) if state.facts}
    _check_agreement(host_states, problems)
    flag_files.check(host_states, playing, problems)
    file_readers.check(host_states, problems)
    _check_names(members, facts, host_states, problems)
    virtual_address_checks.check_cluster(settings, host_states, playing, only_renews, problems)
    if unfinished := [name for name, found in facts.items() if found.restoring]:
        problems.add(f"a restore is unfinished on {some(unfinished)}; run the playbook restore again")
    allowed = [*allow, *settings.kube.allow_changes]
    immutable_settings.check(host_states, allowed, problems)
    # A restore, a renewal and a report allow any version, and bring no new pair into the cluster.
    if settings.upgrading or immutable_settings.VERSION not in allow:
        upstream_support.check(host_states, playing, allowed, problems)
    running = [name for name, found in facts.items() if "etcd" in found.components]
    if running and settings.apiserver.etcd_servers and "apiserver_etcd_servers" not in allowed:
        problems.add(
            f"apiserver_etcd_servers: the cluster's data is in the etcd on {some(running)}, which would be removed; "
            "move the data, and then name this variable in kube_allow_changes"
        )
    if settings.etcd_hosts and "etcd" not in allow:
        etcd_checks.check(settings.etcd_hosts, host_states, playing, problems)
    if need := _need_of_one_link(settings, host_states):
        _check_link({name: member for name, member in members.items() if member.node}, facts, need, problems)
    chosen = ""
    if settings.kube.control_plane_hosts:
        with problems.about():
            chosen = primary.choose(settings, host_states, playing)
    problems.raise_if_any()
    return chosen


def _report_hosts(host_states: Mapping[str, HostState], playing: Collection[str], problems: Problems) -> None:
    """Adds each problem of the hosts once, also if its text differs by each host's own addresses or clock."""
    alike: dict[str, dict[str, str]] = defaultdict(dict)
    for name in sorted(host_states.keys() & playing):
        for problem in host_states[name].problems:
            pattern = _without_own_details(problem, name, host_states[name])
            alike[problem if name in alike[pattern] else pattern][name] = problem
    for by_host in alike.values():
        names, problem = list(by_host), next(iter(by_host.values()))
        if len(set(by_host.values())) > 1:
            problems.add(f"{names[0]}: {problem} (likewise on {some(names[1:])})")
        elif len(names) == len(playing) > 1 or problem == NO_CONTROL_PLANE:
            problems.add(problem)
        else:
            problems.add(f"{some(names)}: {problem}")


def _without_own_details(problem: str, name: str, state: HostState) -> str:
    own = {name, *(address.ip for address in (state.facts.addresses if state.facts else ()))}
    own.update(state.member.subnets if state.member else ())
    masked = re.sub(r"[\w.:/-]*\w", lambda word: "*" if word[0] in own else word[0], problem)
    return re.sub(r"\*(, \*)+|(?<=^the clock is )\d+", "*", masked)


def _check_agreement(host_states: Mapping[str, HostState], problems: Problems) -> None:
    holders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, state in sorted(host_states.items()):
        # A variable with a problem is skipped, because a value that could not be read stands at its default.
        faulty = {problem.partition(":")[0] for problem in state.problems}
        for variable, value in state.shared.items():
            if variable not in faulty:
                holders[variable][value].append(name)
    for variable, by_value in holders.items():
        if len(by_value) > 1:
            listed = "; ".join(f"{value or 'unset'} on {some(names)}" for value, names in by_value.items())
            problems.add(f"{variable}: must be the same on all hosts, but is {listed}. Set it for the group all")


def _check_names(
    members: Mapping[str, Member], facts: Mapping[str, Facts], host_states: Mapping[str, HostState], problems: Problems
) -> None:
    by_name, by_address = defaultdict(list), defaultdict(list)
    registered = {node: ip for state in host_states.values() for node, ip in state.registered.items()}
    for name, member in members.items():
        by_name[member.name].append(name)
        by_address[member.ips[0]].append(name)
        taken = registered.get(member.name, "<none>")
        if member.node and "kubelet" not in facts[name].components and taken not in ("<none>", *member.ips):
            problems.add(
                f"{name}: the node name {member.name} is taken by the node at {taken}; "
                "set kube_node_name, or delete that Node if it is gone"
            )
    for node, names in by_name.items():
        if len(names) > 1:
            problems.add(f"{some(names)} all have the node name {node}; give each its own kube_node_name")
    for ip, names in by_address.items():
        if len(names) > 1:
            problems.add(f"{some(names)} all have the address {ip}; choose their own ones with kube_node_subnets")


def _need_of_one_link(settings: Settings, host_states: Mapping[str, HostState]) -> tuple[str, str] | None:
    """Returns what needs all nodes on one link, and the setting that lifts the need."""
    network, options = settings.kube.network, settings.network
    if network == "flannel" and options.flannel_backend == "host-gw":
        return "flannel's host-gw", "network_flannel_backend: vxlan"
    is_kept = options.encapsulation == "auto" and any(state.encapsulation == "none" for state in host_states.values())
    if network == "routed" and (options.encapsulation == "none" or is_kept):
        return "without encapsulation, the routed network", "network_encapsulation: vxlan"
    return None


def _check_link(
    nodes: Mapping[str, Member], facts: Mapping[str, Facts], need: tuple[str, str], problems: Problems
) -> None:
    for family in (4, 6):
        if network_steps.share_a_link(nodes.values(), family):
            continue
        groups = defaultdict(list)
        for name, member in nodes.items():
            for subnet in member.subnets:
                if addresses.family(subnet) == family:
                    groups[subnet].append(name)
        common = set.intersection(*(_subnets(facts[name], family) for names in groups.values() for name in names))
        shared = f"kube_node_subnets: [{min(common)}], which all of them are on, or " if common else ""
        problems.add(
            f"{need[0]} needs all nodes on one link, but they are on "
            + ", ".join(f"{subnet} ({some(names)})" for subnet, names in groups.items())
            + f". Set {shared}{need[1]}, or kube_network: cilium"
        )


def _subnets(facts: Facts, family: int) -> set[str]:
    interfaces = (ipaddress.ip_interface(f"{address.ip}/{address.prefix}") for address in facts.addresses)
    return {str(interface.network) for interface in interfaces if interface.version == family}
