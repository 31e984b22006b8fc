"""kube-proxy."""

from __future__ import annotations

from ..._base import addresses, flags
from ..._host.component import Component
from ..._host.health import Health
from ..._pki.model import Certificate
from ..site import Site
from . import common

HEALTH_PORT = 10256
_CLIENT = Certificate("kube-proxy-client", "system:kube-proxy", ["client"])


def certificates(site: Site) -> list[Certificate]:
    return [_CLIENT] if site.settings.proxy.enabled else []


def mode(site: Site) -> str:
    return site.settings.proxy.mode or ("nftables" if site.facts.kernel >= [5, 13] else "iptables")


def component(site: Site) -> Component:
    options = site.settings.proxy
    if not options.enabled:
        return Component("kube-proxy")
    kubeconfig = common.client_config(site, options.kubeconfig, _CLIENT)
    own = {
        # Without it kube-proxy waits for the Node's status to learn the address.
        "bind-address": options.bind_address or site.member.ips[0],
        "cluster-cidr": ",".join(map(str, site.settings.kube.pod_cidrs)),
        "healthz-bind-address": f"0.0.0.0:{HEALTH_PORT}",
        "hostname-override": options.hostname or site.member.name,
        "kubeconfig": kubeconfig.path,
        "proxy-mode": mode(site),
    }
    args = common.arguments(site, options, own)
    listening = f"http://{flags.value_of('healthz-bind-address', args)}"
    host, port = addresses.reachable_at(addresses.host_of(listening)), listening.rpartition(":")[2]
    # /healthz also fails while the node is being deleted.
    health = Health(f"http://{addresses.host_port(host, port if port.isdigit() else HEALTH_PORT)}/livez", settle=1)
    return common.program(site, "kube-proxy", args, health, kubeconfig=kubeconfig)
