"""Runs on each node, and brings back the rules of Services and host ports when a firewall has flushed them."""

from __future__ import annotations

import base64
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

INTERVAL_SECONDS = 5
# A reboot removes this file, so that canaries which are missing after a boot do not count as a flush.
STARTED = "/run/boatyard-netfilter.started"
WITH_KUBE_PROXY = "--kube-proxy"
CANARY_TABLE = ["inet", "boatyard-canary"]
CANARY_CHAIN = "BOATYARD-CANARY"
NAT = ["iptables", "--wait", "5", "--table", "nat"]
# The container runtime keeps each pod's network configuration and its result here.
CNI_CACHE = "/var/lib/cni/results"


@dataclass
class Canary:
    """An idle table or rule. If it is gone, so are the rules that `restore` brings back."""

    name: str
    find: list[str]
    make: list[list[str]]
    restore: Callable[[], bool]
    due: bool = False

    def keep(self, was_made: bool) -> bool:
        """Returns whether the canary is in place. It is made before the repair, so that a new flush is seen too."""
        present = _succeeds(self.find, quiet=True)
        if not present:
            made = [_succeeds(command) for command in self.make][-1]
            self.due |= was_made and made
            present = made
        if self.due:
            print(f"the rules of {self.name} were flushed; restoring them")
            self.due = not self.restore()
        return present


@dataclass(frozen=True)
class PortMapping:
    """The call of the plugin portmap that gave one pod its host ports."""

    config: dict[str, Any]
    environment: dict[str, str]

    def call(self, cni_bin: str, command: str) -> bool:
        environment = {**os.environ, **self.environment, "CNI_PATH": cni_bin, "CNI_COMMAND": command}
        return _succeeds([f"{cni_bin}/portmap"], json.dumps(self.config), environment)


def port_mappings(cached: dict[str, Any]) -> Iterator[PortMapping]:
    """Yields nothing for a pod without host ports, or for an ended one, whose address may be another pod's by now."""
    network, result = json.loads(base64.b64decode(cached["config"])), cached["result"]
    ports = cached.get("capabilityArgs", {}).get("portMappings")
    namespace = next((link["sandbox"] for link in result.get("interfaces", []) if link.get("sandbox")), "")
    for plugin in network.get("plugins", []):
        if plugin["type"] == "portmap" and ports and os.path.exists(namespace):
            inherited = {"name": network["name"], "cniVersion": network["cniVersion"], "prevResult": result}
            yield PortMapping(
                {**plugin, **inherited, "runtimeConfig": {"portMappings": ports}},
                {"CNI_CONTAINERID": cached["containerId"], "CNI_IFNAME": cached["ifName"], "CNI_NETNS": namespace},
            )


def restore_host_ports(cni_bin: str) -> bool:
    restored = True
    for path in sorted(Path(CNI_CACHE).glob("*")):
        try:
            mappings = list(port_mappings(json.loads(path.read_text())))
        except (OSError, ValueError, KeyError) as error:
            print(f"cannot read {path}: {error!r}")
            continue
        for mapping in mappings:
            restored &= mapping.call(cni_bin, "ADD")
            # The pod has ended meanwhile, so nobody else would take these rules away.
            if not path.exists():
                mapping.call(cni_bin, "DEL")
    return restored


def canaries(cni_bin: str, with_kube_proxy: bool) -> list[Canary]:
    rule = [CANARY_CHAIN, "--jump", "RETURN"]
    host_ports = Canary(
        "host ports",
        [*NAT, "--check", *rule],
        [[*NAT, "--new-chain", CANARY_CHAIN], [*NAT, "--append", *rule]],
        lambda: restore_host_ports(cni_bin),
    )
    services = Canary(
        "Services",
        ["nft", "list", "table", *CANARY_TABLE],
        [["nft", "add", "table", *CANARY_TABLE]],
        lambda: _succeeds(["systemctl", "try-restart", "kube-proxy.service"]),
    )
    return [host_ports, services] if with_kube_proxy else [host_ports]


def _succeeds(argv: list[str], stdin: str = "", environment: dict[str, str] | None = None, quiet: bool = False) -> bool:
    try:
        done = subprocess.run(
            argv, input=stdin, env=environment, capture_output=True, text=True, timeout=120, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(argv, 127, "", str(error))
    if done.returncode != 0 and not quiet:
        print(f"{' '.join(argv)}: {(done.stderr or done.stdout).strip()}")
    return done.returncode == 0


def main(cni_bin: str, *flags: str) -> None:
    watched, started = canaries(cni_bin, WITH_KUBE_PROXY in flags), Path(STARTED)
    while True:
        present = [canary.keep(was_made=started.exists()) for canary in watched]
        if all(present):
            started.touch()
        time.sleep(INTERVAL_SECONDS)
