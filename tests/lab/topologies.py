"""The ways in which a host can be connected, after the networks that clouds have. Its addresses are the same in all."""

from dataclasses import dataclass, field

from .settings import BRIDGE_IP, BRIDGE_IP6, Host, LabError

FLAT = "flat"
NAMES = (FLAT, "router", "point-to-point", "filtered")
# Behind the router, the workers have the subnets of these addresses, and the other hosts those of the lab's own.
_WORKERS_GATEWAYS = ("192.168.77.97", "fd00:b0a7::1ff")
_WORKERS, _OTHERS = range(98, 127), range(2, 63)


@dataclass(frozen=True)
class Wiring:
    """The `ip` commands for a host's eth0, and for its other end in the lab's namespace."""

    in_host: list[str]
    in_lab: list[str]
    # The lab's namespace routes this host's packets, or loads these rules of nftables.
    is_routed: bool = False
    rules: list[str] = field(default_factory=list)


def wiring(host: Host, topology: str) -> Wiring:
    on_bridge = [f"link set {host.id} master lab0 up"]
    if topology == FLAT:
        return Wiring(_addressed(host, 24, 64), on_bridge)
    if host.is_virtual_machine:
        raise LabError(f"{host.name} can have only the topology {FLAT}")
    if topology == "filtered":
        return Wiring(_addressed(host, 24, 64), on_bridge, rules=_source_filter(host))
    if topology == "point-to-point":
        in_lab = [f"link set {host.id} up", f"address add fe80::1/64 dev {host.id} nodad", *_routes_to(host, host.id)]
        return Wiring(_addressed(host, 32, 128, (BRIDGE_IP, "fe80::1"), "dev eth0 onlink"), in_lab, is_routed=True)
    if topology != "router":
        raise LabError(f"{topology!r} is not a topology: use one of {', '.join(NAMES)}")
    if host.number in _OTHERS:
        return Wiring(_addressed(host, 26, 120), on_bridge, is_routed=True)
    if host.number not in _WORKERS:
        raise LabError("the topology router has room for cpN, etcd1 to etcd12 and node1 to node26, and for no berth")
    in_lab = [f"link set {host.id} master lab1 up", *_routes_to(host, "lab1")]
    return Wiring(_addressed(host, 27, 120, _WORKERS_GATEWAYS), in_lab, is_routed=True)


def second_bridge() -> list[str]:
    """It has no route of its own, which would take the workers' subnet from hosts of the other topologies."""
    return [
        "link add lab1 address 02:00:00:00:01:01 type bridge mcast_snooping 0",
        f"address add {_WORKERS_GATEWAYS[0]}/32 dev lab1",
        f"address add {_WORKERS_GATEWAYS[1]}/128 dev lab1 nodad",
        "link set lab1 up",
    ]


def _addressed(
    host: Host, prefix: int, prefix6: int, gateways: tuple[str, str] = (BRIDGE_IP, BRIDGE_IP6), more: str = ""
) -> list[str]:
    return [
        f"address add {host.address}/{prefix} dev eth0",
        f"address add {host.address6}/{prefix6} dev eth0 nodad",
        "link set eth0 up",
        *(f"route add default via {gateway} {more}" for gateway in gateways),
    ]


def _routes_to(host: Host, link: str) -> list[str]:
    return [f"route replace {address} dev {link}" for address in (host.address, host.address6)]


def _source_filter(host: Host) -> list[str]:
    """A rule names the link's index, which is not used again, so it ends with the host's boot."""
    rule = f'add rule bridge lab sources iif "{host.id}"'
    return [
        "add table bridge lab",
        "add chain bridge lab sources { type filter hook prerouting priority 0; }",
        f"{rule} ip saddr != {host.address} drop",
        f"{rule} ip6 saddr != {{ {host.address6}, fe80::/10, :: }} drop",
    ]
