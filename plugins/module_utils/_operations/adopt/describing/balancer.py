"""Describes the way by which a node reaches the API."""

from __future__ import annotations

from collections.abc import Collection
from urllib.parse import urlsplit

from ...._base import addresses
from ...._kubeadm.programs import APISERVER, BALANCERS
from .description import Cluster, Description, Host
from .node_host import NodeHost

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def drop_unused_endpoint(cluster: Cluster, description: Description) -> None:
    """kubespray names its first control plane as the endpoint, though its workers use their static pods."""
    endpoint = description.shared.get("kube_api_endpoint")
    if (
        endpoint
        and any(map(_static_pods, cluster.hosts.values()))
        and _is_control_plane(*_host_and_port(endpoint), cluster)
    ):
        del description.shared["kube_api_endpoint"]


def describe(subject: NodeHost, cluster: Cluster) -> list[str]:
    """Returns the names of the static pods that our balancer replaces."""
    server, endpoint = subject.reading.server.rstrip("/"), subject.context.settings.api_endpoint
    host, port = _host_and_port(server)
    is_worker = not subject.host.in_control_plane
    if pods := _static_pods(subject.host):
        _describe_static_pod(subject, pods[0], port)
        return pods
    if not server or (host, port) == _host_and_port(endpoint):
        return []
    if is_worker and not _is_control_plane(host, port, cluster):
        subject.set("kube_kubeconfig", {"server": server})
    elif endpoint:
        subject.change(f"The kubelet reaches the API at {endpoint}, and no longer directly.")
    elif subject.context.balances:
        subject.change("The kubelet reaches all control planes, through a local HAProxy.")
    elif not is_worker and host not in (*_LOOPBACK, *subject.context.member.ips):
        subject.change("The kubelet uses its own host's API server.")
    elif is_worker and not addresses.is_address(host):
        subject.change("The kubelet reaches the control plane by its address, and no longer by its name.")
    return []


def _static_pods(host: Host) -> list[str]:
    reading = host.installation.node
    if host.in_control_plane or reading is None or addresses.host_of(reading.server) not in _LOOPBACK:
        return []
    return among(reading.manifests)


def among(manifests: Collection[str]) -> list[str]:
    """Returns the balancers that have one of these manifests."""
    return [name for name in BALANCERS if f"{name}.yml" in manifests or f"{name}.yaml" in manifests]


def _describe_static_pod(subject: NodeHost, name: str, port: int) -> None:
    if endpoint := subject.context.settings.api_endpoint:
        subject.refuse(
            f"The static pod {name} cannot be replaced in a cluster with the endpoint {endpoint}. "
            "Point the kubelet, and the pods that use localhost, at that endpoint, and remove the static pod."
        )
        return
    subject.set("balancer_port", port, subject.context.settings.balancer.port)
    subject.set("balancer_always", True)
    subject.change(
        f"The unit kube-balancer, an HAProxy, replaces the static pod {name} on 127.0.0.1:{port}. "
        "It has no health port, and does not listen on ::1."
    )


def _is_control_plane(name: str, port: int, cluster: Cluster) -> bool:
    for host in cluster.hosts.values():
        apiserver = host.installation.programs.get(APISERVER)
        names = [host.name, host.facts.hostname, *(address.ip for address in host.facts.addresses)]
        if host.in_control_plane and name in names:
            return apiserver is None or apiserver.flag("secure-port", "6443") == str(port)
    return False


def _host_and_port(url: str) -> tuple[str, int]:
    return addresses.host_of(url), urlsplit(url).port or 443
