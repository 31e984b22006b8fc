"""Runs on each node of the routed network, and keeps its CNI config and routes in step with the Node objects."""

from __future__ import annotations

import ipaddress
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import Failure
from .._k8s.client import Access, Client

# This number marks our routes, so that no other is ever removed. No routing daemon is assigned it.
PROTOCOL = "177"
# Routes that a network manager or a link's restart has flushed come back within this time.
RESYNC_SECONDS = 20
BRIDGE = "cni0"
_NODES = "/api/v1/nodes"
MULTICAST = {"ip": "224.0.0.0/4", "ip6": "ff00::/8"}

# This maps each pod range of a node to the node's address of that family.
Routes = dict[str, str]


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


def routes_of(node: dict[str, Any]) -> Routes:
    # A node writes its own status, so nothing from it is used unparsed.
    gateways = {}
    for entry in reversed(node.get("status", {}).get("addresses", [])):
        try:
            if entry["type"] == "InternalIP" and "%" not in entry["address"]:
                ip = ipaddress.ip_address(entry["address"])
                gateways[ip.version] = str(ip)
        except ValueError:
            continue
    ranges = [ipaddress.ip_network(cidr) for cidr in node.get("spec", {}).get("podCIDRs", [])]
    return {str(cidr): gateways.get(cidr.version, "") for cidr in ranges}


def route_commands(wanted: Routes, present: Routes) -> list[str]:
    removals = [f"route del {cidr} proto {PROTOCOL}" for cidr in sorted(present) if cidr not in wanted]
    changed = {cidr: gateway for cidr, gateway in sorted(wanted.items()) if gateway and present.get(cidr) != gateway}
    return removals + [f"route replace {cidr} via {gateway} proto {PROTOCOL}" for cidr, gateway in changed.items()]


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


def nat_rules(cidrs: list[str]) -> str:
    """Returns masquerading rules. The bridge plugin's own would also hide a pod's address from other nodes' pods."""
    families = {cidr: "ip6" if ":" in cidr else "ip" for cidr in cidrs}
    # Bridged packets pass this chain too, so multicast between a node's pods must be spared.
    rules = "".join(
        f"{ip} saddr {cidr} {ip} daddr != {cidr} {ip} daddr != {MULTICAST[ip]} masquerade fully-random\n"
        for cidr, ip in families.items()
    )
    chain = f"chain postrouting {{\ntype nat hook postrouting priority 100;\n{rules}}}"
    return f"table inet boatyard\ndelete table inet boatyard\ntable inet boatyard {{\n{chain}\n}}\n"


class RouteController:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.nodes: dict[str, Routes] = {}

    def follow(self) -> None:
        """Lists the nodes, and then applies each change until the watch's resourceVersion expires."""
        listing = self._client().call("GET", _NODES, {"resourceVersion": "0"})
        self.nodes = {node["metadata"]["name"]: routes_of(node) for node in listing["items"]}
        version = listing["metadata"]["resourceVersion"]
        del listing
        while True:
            self.sync()
            query = {"allowWatchBookmarks": "1", "timeoutSeconds": str(RESYNC_SECONDS)}
            for event in self._client().watch(_NODES, {**query, "resourceVersion": version}):
                if event["type"] == "ERROR":
                    return
                node = event["object"]
                version = node["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._note(node["metadata"]["name"], {} if event["type"] == "DELETED" else routes_of(node))

    def sync(self) -> None:
        config = self.config
        own = list(self.nodes.get(config.node, {}))
        bridges = json.loads(_run(["ip", "-j", "address", "show", "type", "bridge"]) or "[]")
        for address in former_addresses(bridges, own) if own else ():
            _run(["ip", "address", "del", address, "dev", BRIDGE])
            print(f"took the former address {address} off {BRIDGE}")
        others = {
            cidr: via for name, routes in self.nodes.items() if name != config.node for cidr, via in routes.items()
        }
        shown = [_run(["ip", "-j", family, "route", "show", "proto", PROTOCOL]) for family in ("-4", "-6")]
        present = {route["dst"]: route.get("gateway", "") for text in shown for route in json.loads(text or "[]")}
        by_kernel = json.loads(_run(["ip", "-j", "-4", "route", "show", "proto", "kernel"]) or "[]")
        to_bridge = [route["dst"] for route in by_kernel if route.get("dev") == BRIDGE]
        commands = route_commands(others, present) + bridge_route_commands(bridges, own, to_bridge)
        if commands:
            _run(["ip", "-force", "-batch", "-"], "\n".join(commands) + "\n")
            if config.verbose:
                print(*commands, sep="\n")
        natted = _run(["nft", "-f", "-"], nat_rules(config.cluster_cidrs if config.masquerade else [])) is not None
        if not own:
            print(f"node {config.node} has no pod range yet; the controller manager gives it one of kube_pod_cidrs")
            return
        mtu = config.mtu or int(json.loads(_run(["ip", "-j", "link", "show", "dev", config.link]) or "")[0]["mtu"])
        _write(Path(config.cni_config), cni_config(own, mtu))
        if natted:
            Path(config.synced).touch()

    def _note(self, name: str, routes: Routes) -> None:
        if self.nodes.get(name, {}) != routes:
            self.nodes[name] = routes
            if not routes:
                del self.nodes[name]
            self.sync()

    def _client(self) -> Client:
        """Makes a new client for each request, so that renewed certificates need no restart."""
        kubeconfig = json.loads(Path(self.config.kubeconfig).read_text())
        cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
        files = cluster["certificate-authority"], user["client-certificate"], user["client-key"]
        return Client(Access(cluster["server"], *files), attempts=1)


def _run(argv: list[str], stdin: str = "") -> str | None:
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode != 0:
        print(f"{' '.join(argv)}: {done.stderr.strip()}\n{stdin[:2000]}")
    return done.stdout if done.returncode == 0 else None


def _write(path: Path, content: str) -> None:
    if path.exists() and path.read_text() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(path)
    print(f"wrote {path}")


def main(config_path: str) -> None:
    controller = RouteController(Config(**json.loads(Path(config_path).read_text())))
    while True:
        try:
            controller.follow()
        except (Failure, OSError, ValueError) as error:
            print(f"cannot follow the nodes: {error}")
            if controller.nodes:
                controller.sync()
        time.sleep(1)
