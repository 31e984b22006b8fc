"""The keepalived with which the control planes hold the API's virtual address."""

from __future__ import annotations

import ipaddress
from dataclasses import replace

from .._base import addresses, paths
from .._base.errors import InvalidInput, some
from .._host import firewall, units
from .._host.component import Component
from .._host.facts import KEEPALIVED, VIRTUAL_ADDRESS, Address
from .._host.files import HEADER, File
from .._host.health import Health
from .._host.stale_state import StaleState
from .._nodes.virtual_address import CANDIDATE, AddressCheck, is_on_link
from .._pki.model import Certificate
from .common.context import HostContext
from .common.definition import Definition, Hosts, Requirements, component_step, spec_step

_CONFIG = f"{paths.KUBERNETES}/keepalived.conf"
_RUN = f"/run/{KEEPALIVED}"
_API_SERVER = "kube-apiserver.service"
# It is given no rights. Any authenticated user may read /readyz, also where anonymous requests are turned off.
CLIENT = Certificate("keepalived-client", "boatyard:keepalived", ["client"])
_CREDENTIALS = [paths.certificate(CLIENT.name), paths.key(CLIENT.name)]
_SETTINGS = """\
# Without a name it would share pid files with any other keepalived of the host.
instance boatyard

global_defs {{
    vrrp_version 3
    vrrp_mcast_group{family} {group}
    # A neighbour that missed the move of the address learns of it all the same.
    vrrp_garp_master_refresh 10
    enable_script_security
    script_user root
}}

vrrp_script readyz {{
    script "{check}"
    interval 1
    timeout 3
    # The address stays while etcd elects a leader.
    fall 3
    rise 1
    init_fail
}}

vrrp_instance api {{
    interface {link}
    virtual_router_id {router_id}
    priority {priority}
    advert_int 1
    # A host that comes back leaves the address where it is.
    state BACKUP
    nopreempt
    virtual_ipaddress {{
        {address}
    }}
    track_script {{
        readyz
    }}
    notify_backup "/usr/bin/touch {candidate}"
    notify_fault "/usr/bin/rm -f {candidate}"
}}
"""


def router_id(address: str) -> int:
    return 1 + int(ipaddress.ip_address(address)) % 255


def multicast_group(address: str) -> str:
    """Returns the group for this address's advertisements, which other clusters and routers do not listen to.

    With multicast the config names no peer, so nothing restarts when control planes come, go or are down.
    """
    number = int(ipaddress.ip_address(address))
    if addresses.family(address) == 6:
        return str(ipaddress.ip_address("ff12:0:0:112::") + number % 2**64)
    # Switches flood 224.0.0.0/24 without IGMP, and these hundred groups of it are unassigned.
    return f"224.0.0.{151 + number // 255 % 100}"


def own_address(context: HostContext) -> Address:
    """Returns the host's address on the link that the virtual address belongs to."""
    wanted, own = context.settings.kube.api_vip, context.facts.addresses
    near = [address for address in own if is_on_link(wanted, address.ip, address.prefix)]
    if not near:
        subnets = ", ".join(dict.fromkeys(str(_subnet(address)) for address in own))
        raise InvalidInput(
            f"{VIRTUAL_ADDRESS}: {wanted} is on no link of this control plane ({subnets}); "
            "choose a free address of a subnet that all control planes are in"
        )
    chosen = min(near, key=lambda address: (address.link != context.member.link, address.ip not in context.member.ips))
    subnet = _subnet(chosen)
    if ipaddress.ip_address(wanted) in (subnet[0], *([subnet[-1]] if subnet.version == 4 else [])):
        raise InvalidInput(f"{VIRTUAL_ADDRESS}: {wanted} is reserved in {subnet}; choose a free address for a host")
    return chosen


def component(context: HostContext) -> Component:
    address = context.settings.kube.api_vip
    if not address:
        return Component(KEEPALIVED)
    bind_address = context.settings.apiserver.bind_address
    if not ipaddress.ip_address(bind_address).is_unspecified:
        raise InvalidInput(
            f"apiserver_bind_address: on {bind_address} alone the API server would not answer on {VIRTUAL_ADDRESS}; "
            "unset one of the two"
        )
    own = own_address(context)
    return Component(
        KEEPALIVED,
        files=[*_units(address, own.link), File(_CONFIG, HEADER + _config(context, own))],
        health=Health(path=CANDIDATE, timeout=30, upstreams=[context.local_api_url], needed=1),
        stale_states=[StaleState(KEEPALIVED, paths=_CREDENTIALS)],
        rolling=True,
        records={VIRTUAL_ADDRESS: address},
    )


def to_run(context: HostContext) -> Component:
    """Plans keepalived for its own task, with the refusals that matter most where the role runs without preflight."""
    kube = context.settings.kube
    present = context.facts.records.get(KEEPALIVED, {}).get(VIRTUAL_ADDRESS, kube.api_vip)
    if present != kube.api_vip and VIRTUAL_ADDRESS not in kube.allow_changes:
        raise InvalidInput(f"{VIRTUAL_ADDRESS}: clients use {present}; set that, or name it in kube_allow_changes")
    probes = [state.vip for state in context.states_of(kube.control_plane_hosts) if state.vip]
    strangers = {mac for found in probes for mac in found.answering} - {
        mac for found in probes for mac in found.own_macs
    }
    if strangers and len(probes) == len(kube.control_plane_hosts):
        raise InvalidInput(refusal_of_strangers(kube.api_vip, sorted(strangers)))
    return component(context)


def refusal_of_strangers(address: str, macs: list[str]) -> str:
    return (
        f"{VIRTUAL_ADDRESS}: something else answers on {address}, from the MAC address {some(macs)}; "
        "choose a free address, or take this one off that machine"
    )


def _config(context: HostContext, own: Address) -> str:
    address, local = context.settings.kube.api_vip, context.local_api_url
    family = addresses.family(address)
    # Only the status of a local program is read, so its certificate may be anyone's.
    check = [
        *("/usr/bin/curl", "--disable", "--silent", "--fail", "--insecure", "--globoff", "--max-time", "2"),
        *("--noproxy", addresses.host_of(local), "--cert", _CREDENTIALS[0], "--key", _CREDENTIALS[1]),
        *("--output", "/dev/null", f"{local}/readyz"),
    ]
    return _SETTINGS.format(
        family=family,
        group=multicast_group(address),
        check=" ".join(check),
        link=own.link,
        router_id=router_id(address),
        # Different priorities seldom let two hosts take over at once, and high ones take over sooner.
        priority=254 - int(ipaddress.ip_address(own.ip)) * 7 % 100,
        # The kernel picks no source address that is alone in its subnet, or that is deprecated.
        address=_alone(address) + (" preferred_lft 0" if family == 6 else ""),
        candidate=CANDIDATE,
    )


def _units(address: str, link: str) -> list[File]:
    # It starts through env, so that SELinux does not confine it to the files of the distribution's keepalived.
    command = [
        *("/usr/bin/env", "/usr/sbin/keepalived", "--dont-fork", "--vrrp", "--log-console", "--no-syslog"),
        *(f"--use-file={_CONFIG}", f"--pid={_RUN}/keepalived.pid", f"--vrrp_pid={_RUN}/vrrp.pid"),
    ]
    release = ["/usr/bin/env", "ip", "address", "flush", "dev", link, "to", _alone(address)]
    settings = [
        f"RuntimeDirectory={KEEPALIVED}",
        "ProtectSystem=full",
        "ProtectHome=yes",
        # A keepalived that was killed leaves the address behind.
        "ExecStopPost=-" + " ".join(units.command_words(release)),
        # It stops before the API server does, and so hands the address over without waiting for a check to fail.
        "[Unit]",
        f"PartOf={_API_SERVER}",
    ]
    return [
        units.service(KEEPALIVED, command, after=[_API_SERVER], settings=settings),
        File(f"{paths.UNITS}/{_API_SERVER}.d/{KEEPALIVED}.conf", f"{HEADER}[Unit]\nWants={KEEPALIVED}.service\n"),
    ]


def _alone(address: str) -> str:
    return str(ipaddress.ip_interface(address))


def _subnet(address: Address) -> addresses.Network:
    return ipaddress.ip_interface(f"{address.ip}/{address.prefix}").network


def requirements(context: HostContext) -> Requirements:
    if not (address := context.settings.kube.api_vip):
        return Requirements()
    return Requirements(packages=["keepalived", "curl"], open_ports=[multicast_group(address) + firewall.VRRP])


def address_check(context: HostContext) -> AddressCheck:
    return AddressCheck(replace(context.admin_access, server=context.settings.vip_url), CANDIDATE)


def _is_unset(context: HostContext) -> bool:
    return not context.settings.kube.api_vip


def _is_unused(context: HostContext) -> bool:
    return _is_unset(context) and KEEPALIVED not in context.facts.components


def _is_not_deployed(context: HostContext) -> bool:
    return _is_unset(context) or context.facts.virtual_address != context.settings.kube.api_vip


DEFINITION = Definition(
    role="apiserver",
    options=None,
    hosts=Hosts.CONTROL_PLANES,
    steps={
        "keepalived": component_step(to_run, is_idle=_is_unused),
        "virtual_address": spec_step("virtual_address", address_check, always_on=Hosts.NONE, is_idle=_is_unset),
        # A renewal of certificates starts no keepalived, so it waits only where one runs.
        "deployed_virtual_address": spec_step(
            "virtual_address", address_check, always_on=Hosts.NONE, is_idle=_is_not_deployed
        ),
    },
    component=component,
    certificates=lambda context: [] if _is_unset(context) else [CLIENT],
    requirements=requirements,
)
