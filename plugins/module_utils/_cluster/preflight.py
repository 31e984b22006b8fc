"""Finds every reason not to start: first host by host, then for the cluster as a whole."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from .._base import addresses
from .._base.errors import Problems, some
from .._host.facts import ETCD_SPARE_MIB, Facts
from .._host.named_files import NamedFile
from . import etcd_checks, flag_files, lasting, lead, plan, releases
from .components import addons, host
from .settings import Settings
from .site import Member, Site, Survey, local_access, place

# Less than certificates are backdated by, even between a host that is ahead and one that is behind.
MAX_CLOCK_SKEW_SECONDS = 120
NO_CONTROL_PLANE = "there is no control plane: put a host in the group kube_control_plane (kube_control_plane_hosts)"


def survey(
    name: str, settings: Settings, facts: Facts, clock_skew: float, problems: Problems, files: Sequence[NamedFile] = ()
) -> Survey:
    """`files` are the host's answers about `flag_files.candidates`."""
    member, changes, named_files, trial_image = None, {}, [], ""
    with problems.about():
        member = place(name, settings, facts)
    if member:
        alone = Survey(facts=facts, member=member)
        site = Site(settings, facts, member, survey_of=lambda _: alone)
        plan.check(site, problems)
        _check_tenancy(site, problems)
        changes, named_files = lasting.changes(site), flag_files.of_user(site, files)
        trial_image = releases.sandbox_image(site) if settings.network.checks else ""
        for subnet in map(ipaddress.ip_network, member.subnets):
            for variable in ("pod_cidrs", "service_cidrs"):
                for cidr in getattr(settings.kube, variable):
                    if cidr.version == subnet.version and cidr.overlaps(subnet):
                        problems.add(
                            f"kube_{variable}: {cidr} overlaps the hosts' network {subnet}; choose another range"
                        )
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
    led = addons.shared(settings.addons) if member and member.control_plane else {}
    return Survey(
        problems.found,
        facts,
        member,
        {**settings.shared(), **led},
        changes=changes,
        named_files=named_files,
        access=local_access(settings) if name in settings.kube.control_plane_hosts else None,
        remote_issuers=list(settings.pki.remote_issuers),
        trial_image=trial_image,
    )


def _check_tenancy(site: Site, problems: Problems) -> None:
    member, facts = site.member, site.facts
    # Any kubelet is refused, also on a host that would only run etcd: its cluster shares /etc/kubernetes.
    needed = {"kubelet": True, "etcd": member.etcd, "containerd": member.node is not None}
    for name, evidence in facts.foreign.items():
        if needed[name]:
            problems.add(
                f"someone else's {name} is here ({evidence}), and ours cannot run beside it; "
                "take the host out of the inventory, or first move what it runs elsewhere"
            )
    for port, name in host.listeners(site).items():
        if port in facts.listening and name not in facts.components and name not in facts.foreign:
            problems.add(f"another program listens on port {port}, which {name} needs; stop it")


def check_cluster(
    settings: Settings, surveys: Mapping[str, Survey], in_play: Iterable[str], allow: Collection[str] = ()
) -> str:
    """Returns the control plane that signs and makes API calls in this run. `surveys` has the hosts that answered.

    `allow` names the variables that may differ from the cluster's, and `etcd` if the caller looks after its data.
    """
    problems, playing = Problems(), set(in_play)
    reporters = defaultdict(list)
    for name in sorted(playing & surveys.keys()):
        for problem in surveys[name].problems:
            reporters[problem].append(name)
    for problem, names in reporters.items():
        problems.add(
            problem if len(names) == len(playing) > 1 or problem == NO_CONTROL_PLANE else f"{some(names)}: {problem}"
        )

    members = {name: survey.member for name, survey in sorted(surveys.items()) if survey.member}
    facts = {name: survey.facts for name, survey in sorted(surveys.items()) if survey.facts}
    _check_agreement(surveys, problems)
    flag_files.check(surveys, playing, problems)
    _check_names(members, facts, surveys, problems)
    if unfinished := [name for name, found in facts.items() if found.restoring]:
        problems.add(f"a restore is unfinished on {some(unfinished)}; run the playbook restore again")
    allowed = [*allow, *settings.kube.allow_changes]
    lasting.check(surveys, allowed, problems)
    running = [name for name, found in facts.items() if "etcd" in found.components]
    if running and settings.apiserver.etcd_servers and "apiserver_etcd_servers" not in allowed:
        problems.add(
            f"apiserver_etcd_servers: the cluster's data is in the etcd on {some(running)}, which would be removed; "
            "move the data, and then name this variable in kube_allow_changes"
        )
    if settings.etcd_hosts and "etcd" not in allow:
        etcd_checks.check(settings.etcd_hosts, surveys, playing, problems)
    network = settings.kube.network
    if network == "routed" or (network == "flannel" and settings.network.flannel_backend == "host-gw"):
        _check_link({name: member for name, member in members.items() if member.node}, facts, problems)
    chosen = ""
    if settings.kube.control_plane_hosts:
        with problems.about():
            chosen = lead.choose(settings, surveys, playing)
    problems.raise_if_any()
    return chosen


def _check_agreement(surveys: Mapping[str, Survey], problems: Problems) -> None:
    holders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, survey in sorted(surveys.items()):
        # A value that could not be read stands at its default, which would be one more disagreement.
        for variable, value in survey.shared.items() if not survey.problems else ():
            holders[variable][value].append(name)
    for variable, by_value in holders.items():
        if len(by_value) > 1:
            listed = "; ".join(f"{value or 'unset'} on {some(names)}" for value, names in by_value.items())
            problems.add(f"{variable}: must be the same on all hosts, but is {listed}. Set it for the group all")


def _check_names(
    members: Mapping[str, Member], facts: Mapping[str, Facts], surveys: Mapping[str, Survey], problems: Problems
) -> None:
    by_name, by_address = defaultdict(list), defaultdict(list)
    registered = {node: ip for survey in surveys.values() for node, ip in survey.registered.items()}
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


def _check_link(nodes: Mapping[str, Member], facts: Mapping[str, Facts], problems: Problems) -> None:
    for family in (4, 6):
        placed = {
            name: (ipaddress.ip_address(ip), ipaddress.ip_network(subnet))
            for name, member in nodes.items()
            for ip, subnet in zip(member.ips, member.subnets)
            if addresses.family(ip) == family
        }
        # A range that holds the lowest and the highest address holds them all.
        ends = [pick((ip for ip, _ in placed.values()), key=int) for pick in (min, max)] if placed else []
        if all(end in subnet for _, subnet in placed.values() for end in ends):
            continue
        groups = defaultdict(list)
        for name, (_, subnet) in placed.items():
            groups[subnet].append(name)
        common = set.intersection(*(_subnets(facts[name], family) for name in placed))
        shared = f"kube_node_subnets: [{min(common)}], which all of them are on, or " if common else ""
        problems.add(
            "the routed network needs all nodes on one link, but they are on "
            + ", ".join(f"{subnet} ({some(names)})" for subnet, names in groups.items())
            + f". Set {shared}kube_network: flannel with vxlan, or none and install Cilium or Calico"
        )


def _subnets(facts: Facts, family: int) -> set[str]:
    interfaces = (ipaddress.ip_interface(f"{address.ip}/{address.prefix}") for address in facts.addresses)
    return {str(interface.network) for interface in interfaces if interface.version == family}
