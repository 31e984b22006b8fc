"""Runs on each node of the routed network, and keeps its CNI config, links and routes in step with the cluster."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from .._base.errors import Failure
from .._k8s.client import Access, Client, Refused
from .._nodes import peers
from .._nodes.peers import DIRECT, VXLAN, Peer, Routes, family, gateway_of
from . import vxlan

# This number marks our routes, so that no other is ever removed. No routing daemon is assigned it.
PROTOCOL = "177"
# Routes that a network manager or a link's restart has flushed come back within this time.
RESYNC_SECONDS = 20
RETRY_SECONDS = 3
BRIDGE = "cni0"
# The report is written beside the file `synced`.
REPORT = "report.json"
_NODES = "/api/v1/nodes"
_WATCH = {"allowWatchBookmarks": "1", "timeoutSeconds": str(RESYNC_SECONDS)}
MULTICAST = {"ip": "224.0.0.0/4", "ip6": "ff00::/8"}


@dataclass(frozen=True)
class Config:
    kubeconfig: str
    node: str
    link: str
    mtu: int | None
    cluster_cidrs: list[str]
    masquerade: bool
    cni_config: str
    synced: str
    verbose: bool
    # The kubelet's access may annotate this Node and no other. A node that joins by itself has it in `kubeconfig`.
    kubelet: dict[str, str] | None = None


class Route(NamedTuple):
    via: str
    tunnel: str = ""
    mtu: int = 0


def wanted_routes(others: Mapping[str, Peer], tunnels: list[int], mtu: int) -> dict[str, Route]:
    """A peer is reached through a tunnel only once both ends have one, so nodes can switch in any order."""
    routes = {}
    for peer in others.values():
        for cidr, address in peer.routes.items():
            limit = max(peer.mtu, peers.SMALLEST_MTU[family(cidr)]) if 0 < peer.mtu < mtu else 0
            if address and peer.encapsulation == VXLAN and family(cidr) in tunnels:
                routes[cidr] = Route(vxlan.next_hop(address), vxlan.LINKS[family(cidr)], limit)
            else:
                routes[cidr] = Route(address, "", limit)
    return routes


def fitting_mtu(link_mtu: int, tunnels: list[int]) -> int:
    """If the link leaves less than a family needs, the tunnel's own packets are fragmented."""
    overhead = max((vxlan.OVERHEAD[version] for version in tunnels), default=0)
    return max([min(link_mtu, 65535) - overhead, *(peers.SMALLEST_MTU[version] for version in tunnels)])


def route_commands(wanted: Mapping[str, Route], present: Mapping[str, Route]) -> list[str]:
    commands = [f"route del {cidr} proto {PROTOCOL}" for cidr in sorted(present) if cidr not in wanted]
    for cidr, route in sorted(wanted.items()):
        if route.via and present.get(cidr) != route:
            more = (f" dev {route.tunnel} onlink" if route.tunnel else "") + (f" mtu {route.mtu}" if route.mtu else "")
            commands.append(f"route replace {cidr} via {route.via}{more} proto {PROTOCOL}")
    return commands


def bridge_commands(links: list[dict[str, Any]], own: list[str], mac: str) -> list[str]:
    """The bridge has its addresses before the first pod, so that traffic to a node without pods can be checked."""
    commands = [f"address del {address} dev {BRIDGE}" for address in former_addresses(links, own)]
    if not any(link.get("ifname") == BRIDGE for link in links):
        # Without an address of its own, a bridge takes that of a port, and pods lose it when the port goes.
        commands += [f"link add {BRIDGE} address {mac} type bridge", f"link set {BRIDGE} up"]
    held = {str(address.network) for address in _bridge_addresses(links)}
    return commands + [
        f"address replace {gateway_of(cidr)}/{cidr.split('/')[1]} {'nodad' if ':' in cidr else 'brd +'} dev {BRIDGE}"
        for cidr in own
        if cidr not in held
    ]


def former_addresses(links: list[dict[str, Any]], own: list[str]) -> list[str]:
    """Returns the bridge's addresses outside the node's ranges. Each stops new pods, and its route hides a node."""
    return [str(address) for address in _bridge_addresses(links) if str(address.network) not in own]


def bridge_route_commands(links: list[dict[str, Any]], own: list[str], routed: list[str]) -> list[str]:
    """Returns the `ip` commands that give the bridge a route to each of the node's IPv4 ranges that `routed` lacks.

    While another Node has this node's range, as after a restore, the route to that Node displaces the bridge's.
    """
    return [
        f"route replace {address.network} dev {BRIDGE} proto kernel src {address.ip}"
        for address in _bridge_addresses(links)
        if address.version == 4 and str(address.network) in own and str(address.network) not in routed
    ]


def _bridge_addresses(links: list[dict[str, Any]]) -> list[ipaddress.IPv4Interface | ipaddress.IPv6Interface]:
    held = [entry for link in links if link.get("ifname") == BRIDGE for entry in link["addr_info"]]
    return [ipaddress.ip_interface(f"{one['local']}/{one['prefixlen']}") for one in held if one["scope"] == "global"]


def cni_config(cidrs: list[str], mtu: int) -> str:
    ipam = {
        "type": "host-local",
        "ranges": [[{"subnet": cidr}] for cidr in cidrs],
        # The leases are in /run, so that a reboot frees the addresses of pods that died with it.
        "dataDir": "/run/cni/networks",
    }
    bridge = {
        "type": "bridge",
        "bridge": BRIDGE,
        "isDefaultGateway": True,
        "hairpinMode": True,
        "mtu": mtu,
        "ipam": ipam,
    }
    plugins = [bridge, {"type": "portmap", "capabilities": {"portMappings": True}}]
    return json.dumps({"cniVersion": "1.0.0", "name": "boatyard", "plugins": plugins}, indent=2) + "\n"


def ruleset(cidrs: list[str], more_chains: str) -> str:
    """Masquerades `cidrs`. The bridge plugin's own rules would also hide a pod's address from other nodes' pods."""
    families = {cidr: "ip6" if ":" in cidr else "ip" for cidr in cidrs}
    # Bridged packets pass this chain too, so multicast between a node's pods must be spared.
    rules = "".join(
        f"{ip} saddr {cidr} {ip} daddr != {cidr} {ip} daddr != {MULTICAST[ip]} masquerade fully-random\n"
        for cidr, ip in families.items()
    )
    chain = f"chain postrouting {{\ntype nat hook postrouting priority 100;\n{rules}}}"
    return f"table inet boatyard\ndelete table inet boatyard\ntable inet boatyard {{\n{chain}\n{more_chains}}}\n"


class RouteController:
    def __init__(self, config: Config) -> None:
        self.config, self.changed = config, threading.Event()
        self.nodes: dict[str, Peer] | None = None
        self.choice: str | None = None
        self.faults: dict[str, str] = {}

    def follow_nodes(self) -> None:
        """Lists the nodes, and then notes each change until the watch's resourceVersion expires."""
        listing = self._client().call("GET", _NODES, {"resourceVersion": "0"})
        nodes = self.nodes = {node["metadata"]["name"]: peers.peer_of(node) for node in listing["items"]}
        version = listing["metadata"]["resourceVersion"]
        del listing
        self.changed.set()
        while True:
            for event in self._client().watch(_NODES, {**_WATCH, "resourceVersion": version}):
                if event["type"] == "ERROR":
                    return
                node = event["object"]
                name, version = node["metadata"].get("name"), node["metadata"]["resourceVersion"]
                before = nodes.get(name)
                if event["type"] == "DELETED":
                    nodes.pop(name, None)
                elif event["type"] != "BOOKMARK":
                    nodes[name] = peers.peer_of(node)
                if nodes.get(name) != before:
                    self.changed.set()

    def follow_choice(self) -> None:
        """A ConfigMap that is gone or forbidden, as after the restore of an older backup, changes nothing."""
        try:
            if self.choice is None:
                self._note_choice(self._client().get(f"{peers.CONFIG_MAPS}/{peers.CHOICE}") or {})
            query = {**_WATCH, "fieldSelector": f"metadata.name={peers.CHOICE}"}
            for event in self._client().watch(peers.CONFIG_MAPS, query):
                self._note_choice(event["object"])
        except Refused:
            self._note_choice({})
            time.sleep(RETRY_SECONDS)

    def sync(self) -> None:
        if self.nodes is None or self.choice is None:
            return
        config, before, self.faults = self.config, self.faults, {}
        nodes, is_set_up = dict(self.nodes), False
        try:
            is_set_up = self._sync_node(nodes)
        except (Failure, OSError) as error:
            # Otherwise the checks would go on reading the report of the last good round.
            self.faults[config.node] = str(error)
        for name, fault in self.faults.items() - before.items():
            print(f"{name}: {fault}")
        report = peers.Report(config.node, nodes, self.faults)
        _write(Path(config.synced).with_name(REPORT), json.dumps(asdict(report)))
        if is_set_up:
            Path(config.synced).touch()

    def _sync_node(self, nodes: dict[str, Peer]) -> bool:
        """Updates this node's entry in `nodes`, and returns whether its pods can start."""
        config = self.config
        own = nodes.get(config.node, Peer({}))
        ends = {family(cidr): cidr for cidr, address in own.routes.items() if address}
        if (self.choice or own.encapsulation) != VXLAN:
            ends = {}
        addresses = {address for peer in nodes.values() for address in peer.routes.values() if address}
        chains = vxlan.filter_chains(addresses, BRIDGE) if ends else ""
        if ends and not config.masquerade:
            chains += vxlan.masquerade_chain(config.cluster_cidrs, addresses)
        rules = ruleset(config.cluster_cidrs if config.masquerade else [], chains)
        loading = _run(["nft", "-f", "-"], rules)
        if loading.returncode:
            self.faults[config.node] = f"nft fails: {loading.stderr.strip()[:500]}"
        fitting = fitting_mtu(_show("ip", "link", "show", "dev", config.link)[0]["mtu"], list(ends))
        mtu = min(config.mtu or fitting, fitting)
        tunnels = self._sync_tunnels(own.routes, ends, addresses, mtu, is_guarded=not loading.returncode)
        self._sync_routes(nodes, own, tunnels, mtu)
        if own.routes:
            _write(Path(config.cni_config), cni_config(list(own.routes), config.mtu or fitting), say=True)
            nodes[config.node] = self._announce(own, VXLAN if tunnels else DIRECT, mtu)
        else:
            print(f"node {config.node} has no pod range yet; the controller manager gives it one of kube_pod_cidrs")
        return bool(own.routes) and not loading.returncode

    def _sync_tunnels(
        self, own: Routes, ends: dict[int, str], addresses: set[str], mtu: int, is_guarded: bool
    ) -> list[int]:
        """Returns the families that have a working link. No new link is made without the rules that guard it."""
        found = {link.get("ifname"): link for link in _show("ip", "address", "show", "type", "vxlan")}
        working = []
        for version, link in vxlan.LINKS.items():
            if not (cidr := ends.get(version)):
                self._batch("ip", [f"link del {link}"] if link in found else [])
            elif link not in found and not is_guarded:
                continue
            elif self._batch("ip", vxlan.link_commands(found.get(link), cidr, own[cidr], mtu)):
                working.append(version)
                remote = {address for address in addresses if family(address) == version} - {own[cidr]}
                entries = _show("bridge", "fdb", "show", "dev", link)
                self._batch("bridge", vxlan.forwarding_commands(link, remote, entries))
                entries = _show("ip", "neigh", "show", "dev", link, "nud", "permanent")
                self._batch("ip", vxlan.neighbour_commands(link, remote, entries))
        return working

    def _sync_routes(self, nodes: dict[str, Peer], own: Peer, tunnels: list[int], mtu: int) -> None:
        ranges, bridges = list(own.routes), _show("ip", "address", "show", "type", "bridge")
        others = {name: peer for name, peer in nodes.items() if not peer.routes.keys() & ranges}
        present = {
            route["dst"]: Route(
                route.get("gateway", ""),
                route["dev"] if route.get("dev") in vxlan.LINKS.values() else "",
                route.get("metrics", [{}])[0].get("mtu", 0),
            )
            for version in ("-4", "-6")
            for route in _show("ip", version, "route", "show", "proto", PROTOCOL)
        }
        by_kernel = _show("ip", "-4", "route", "show", "proto", "kernel")
        to_bridge = [route["dst"] for route in by_kernel if route.get("dev") == BRIDGE]
        commands = bridge_commands(bridges, ranges, vxlan.mac_of(self.config.node)) if ranges else []
        commands += route_commands(wanted_routes(others, tunnels, mtu), present)
        owners = {cidr: name for name, peer in others.items() for cidr in peer.routes}
        self._batch("ip", commands + bridge_route_commands(bridges, ranges, to_bridge), owners)

    def _batch(self, program: str, commands: list[str], owners: Mapping[str, str] | None = None) -> bool:
        """Notes a failed command as a fault of the node whose range it names, or else of this node."""
        if not commands:
            return True
        if self.config.verbose:
            print(*commands, sep="\n")
        done = _run([program, "-force", "-batch", "-"], "\n".join(commands) + "\n")
        failed = re.findall(r"(?s)(.*?)\s*Command failed -:(\d+)\s*", done.stderr) or [(done.stderr, 1)]
        for error, line in failed if done.returncode else ():
            command = commands[int(line) - 1]
            name = (owners or {}).get(command.split()[2], self.config.node)
            self.faults.setdefault(name, f"`{program} {command}` fails: {error.strip().rstrip('.')}")
        return not done.returncode

    def _announce(self, own: Peer, encapsulation: str, mtu: int) -> Peer:
        if (own.encapsulation, own.mtu) != (encapsulation, mtu):
            said = json.dumps({"format": peers.FORMAT, "encapsulation": encapsulation, "mtu": mtu})
            note = {"metadata": {"annotations": {peers.ANNOTATION: said}}}
            try:
                self._client(self.config.kubelet).patch(f"{_NODES}/{self.config.node}", "merge-patch+json", note)
            except Failure as failure:
                self.faults.setdefault(self.config.node, f"it cannot annotate its Node: {failure}")
        return replace(own, encapsulation=encapsulation, mtu=mtu)

    def _note_choice(self, config_map: dict[str, Any]) -> None:
        named = config_map.get("data", {}).get("encapsulation")
        choice = named if named in (DIRECT, VXLAN) else self.choice or ""
        if choice != self.choice:
            self.choice = choice
            self.changed.set()

    def _client(self, access: dict[str, str] | None = None) -> Client:
        """Makes a new client for each request, so that renewed certificates need no restart."""
        kubeconfig = json.loads(Path(self.config.kubeconfig).read_text())
        cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
        files = cluster["certificate-authority"], user["client-certificate"], user["client-key"]
        return Client(Access(**access) if access else Access(cluster["server"], *files), attempts=1)


def _run(argv: list[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=60, check=False)


def _show(program: str, *words: str) -> list[dict[str, Any]]:
    done = _run([program, "-j", *words])
    if done.returncode:
        raise Failure(f"{program} {' '.join(words)}: {done.stderr.strip()}")
    return list(json.loads(done.stdout or "[]"))


def _write(path: Path, content: str, say: bool = False) -> None:
    if path.exists() and path.read_text() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(path)
    if say:
        print(f"wrote {path}")


def _attempt(work: Callable[[], None]) -> bool:
    try:
        work()
    except (Failure, OSError, ValueError) as error:
        print(f"{work.__name__}: {error}")
        return False
    return True


def _repeat(work: Callable[[], None]) -> None:
    while True:
        _attempt(work)
        time.sleep(1)


def main(config_path: str) -> None:
    controller = RouteController(Config(**json.loads(Path(config_path).read_text())))
    followers = (controller.follow_nodes, controller.follow_choice)
    threads = [threading.Thread(target=_repeat, args=[follower], daemon=True) for follower in followers]
    for thread in threads:
        thread.start()
    # One round covers all the changes that came during the last. If a thread dies, systemd starts the unit again.
    while all(thread.is_alive() for thread in threads):
        controller.changed.clear()
        is_done = _attempt(controller.sync) and controller.config.node not in controller.faults
        controller.changed.wait(RESYNC_SECONDS if is_done else RETRY_SECONDS)
