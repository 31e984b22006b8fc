"""The reasons to refuse `kube_api_vip`: in the variables, on one host, and on the link."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from .._base import addresses
from .._base.errors import Problems
from .._components import keepalived
from .._components.common.context import HostContext, HostState
from .._components.common.settings import Settings
from .._host.facts import VIRTUAL_ADDRESS

_ANOTHER = "choose a free address"


def check_variables(settings: Settings, problems: Problems) -> None:
    kube = settings.kube
    if not kube.api_vip:
        return
    subject, ip = f"{VIRTUAL_ADDRESS}: {kube.api_vip}", ipaddress.ip_address(kube.api_vip)
    if ip.is_loopback or ip.is_link_local or ip.is_multicast or ip.is_unspecified or "%" in kube.api_vip:
        problems.add(f"{subject} is no address that other hosts can use; {_ANOTHER} of the control planes' subnet")
    for variable, cidrs in (("kube_pod_cidrs", kube.pod_cidrs), ("kube_service_cidrs", kube.service_cidrs)):
        if any(ip in cidr for cidr in cidrs):
            problems.add(f"{subject} is within {variable}; {_ANOTHER} of the control planes' subnet")
    if settings.apiserver.advertise_address == kube.api_vip:
        problems.add(f"apiserver_advertise_address: each API server needs its own, not {VIRTUAL_ADDRESS}; unset it")


def check_host(context: HostContext, problems: Problems) -> None:
    kube, own = context.settings.kube, [address.ip for address in context.facts.addresses]
    if not kube.api_vip:
        return
    family, url = addresses.family(kube.api_vip), context.settings.vip_url
    if addresses.host_of(kube.api_endpoint) == kube.api_vip and _port(kube.api_endpoint) != _port(url):
        problems.add(f"kube_api_endpoint: on {VIRTUAL_ADDRESS} the API is at {url}; unset the endpoint")
    if kube.api_vip in own:
        problems.add(_is_own(kube.api_vip))
    is_client = context.member.node and not context.member.control_plane and not kube.api_endpoint
    if is_client and family not in map(addresses.family, own):
        problems.add(f"{VIRTUAL_ADDRESS}: this node has no IPv{family} address to reach {kube.api_vip} from")


def check_cluster(
    settings: Settings,
    host_states: Mapping[str, HostState],
    playing: Collection[str],
    only_renews: bool,
    problems: Problems,
) -> None:
    """Unless it `only_renews`, the run starts keepalived on the control planes among `playing`."""
    address, control_planes = settings.kube.api_vip, settings.kube.control_plane_hosts
    # A host with problems is skipped, because they have been reported, and may be the same.
    states = {name: state for name, state in sorted(host_states.items()) if not state.problems}
    probes = {name: state.vip for name, state in states.items() if state.vip and state.vip.address == address}
    if not probes:
        return
    deployed = [name for name, state in host_states.items() if state.facts and state.facts.virtual_address == address]
    for name, found in probes.items():
        if found.error:
            problems.add(f"{name}: {VIRTUAL_ADDRESS}: cannot ask whether {address} is free: {found.error}")
        if found.is_held_here and name not in deployed:
            problems.add(f"{name}: {_is_own(address)}")

    ours = {mac for state in host_states.values() if state.vip for mac in state.vip.own_macs}
    strangers = sorted({mac for found in probes.values() for mac in found.answering} - ours)
    # A holder that was not reached is known by its certificate. Any other balancer of this API has that too, so
    # the certificate counts only if it can be our keepalived that answers.
    is_unreached_holder = (
        len(strangers) == 1
        and any(name not in host_states for name in control_planes)
        and not any(found.is_held_here for found in probes.values())
        and any(not found.api_fault for found in probes.values())
    )
    if strangers and not is_unreached_holder:
        problems.add(keepalived.refusal_of_strangers(address, strangers))
    # A renewal goes on without a holder, since there is none while the certificates have expired.
    is_usable = (deployed or is_unreached_holder) and (only_renews or any(found.works for found in probes.values()))
    if not is_usable and (only_renews or not set(control_planes) & set(playing)):
        problems.add(
            f"{VIRTUAL_ADDRESS}: no single control plane serves on {address}, and this run would point clients at it; "
            "first run bootstrap with the control planes"
        )


def _is_own(address: str) -> str:
    return f"{VIRTUAL_ADDRESS}: {address} is an address of this host already; {_ANOTHER}, or take this one off the host"


def _port(url: str) -> int:
    return urlsplit(url).port or 443
