"""CoreDNS."""

from __future__ import annotations

import hashlib
from typing import Any

from .._base import flags
from .._k8s import rbac
from .._k8s.apply import MODE_LABEL
from .._k8s.kinds import Identity
from .common import programs, releases
from .common.context import CONTROL_PLANE_ROLE, HostContext

_SELECTOR = {"k8s-app": "kube-dns"}
_PORTS = (("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP"))
# No patch may change these fields. The kubelets have the address, and the pods' annotation has the Corefile's digest.
FIXED = {
    Identity("", "ConfigMap", "kube-system", "coredns"): {"/data/Corefile": "addons_coredns_corefile"},
    Identity("", "Service", "kube-system", "kube-dns"): {"/spec/clusterIP": "addons_coredns_cluster_ip"},
}


def objects(context: HostContext) -> list[dict[str, Any]]:
    options, corefile = context.settings.addons, _corefile(context)
    ports = [{"name": name, "port": port, "protocol": protocol} for name, port, protocol in _PORTS]
    readable = {"": ["endpoints", "services", "pods", "namespaces"], "discovery.k8s.io": ["endpointslices"]}
    deployment = {
        "replicas": options.coredns_replicas,
        "selector": {"matchLabels": _SELECTOR},
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}},
        "template": {
            # A new Corefile rolls the pods, so that a broken one never replaces pods that work.
            "metadata": {"labels": _SELECTOR, "annotations": {"boatyard.kube/corefile": _digest(corefile)}},
            "spec": _pod(context),
        },
    }
    # The pods often share a node, and a drain would evict them together.
    budget = {"selector": {"matchLabels": _SELECTOR}, "maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    service = {"selector": _SELECTOR, "clusterIP": context.settings.dns_address, "ports": ports}
    if len(context.settings.kube.service_cidrs) > 1:
        service["ipFamilyPolicy"] = "PreferDualStack"
    found = [
        _object("v1", "ServiceAccount", "coredns"),
        rbac.reader_role("system:coredns", readable),
        rbac.binding("system:coredns", "system:coredns", rbac.subject("ServiceAccount", "coredns")),
        _object("v1", "ConfigMap", "coredns", data={"Corefile": corefile}),
        _object("apps/v1", "Deployment", "coredns", spec=deployment),
        _object("policy/v1", "PodDisruptionBudget", "coredns", spec=budget),
        _object("v1", "Service", "kube-dns", spec=service),
    ]
    for item in found:
        item["metadata"]["labels"] = {**_SELECTOR, MODE_LABEL: options.coredns_reconcile_mode}
    return found


def oldest_kept_version(context: HostContext) -> str:
    """Returns the version from which a running CoreDNS keeps its own, or "" if the inventory decides."""
    settings = context.settings
    is_unset = "addons_coredns_version" in settings.default_versions and not settings.addons.coredns_image
    if not (is_unset and settings.addons.coredns_enabled):
        return ""
    return releases.oldest_coredns_after_upgrade(settings.kube.version) if settings.upgrading else "0.0.0"


def _object(version: str, kind: str, name: str, **body: Any) -> dict[str, Any]:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "kube-system"}, **body}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _corefile(context: HostContext) -> str:
    options = context.settings.addons
    plugins = [
        "errors",
        *(["log"] if programs.verbosity(context, options.coredns_verbosity) >= 4 else []),
        "health {\n        lameduck 5s\n    }",
        "ready",
        f"kubernetes {context.settings.kube.domain} in-addr.arpa ip6.arpa {{\n"
        "        pods insecure\n        fallthrough in-addr.arpa ip6.arpa\n        ttl 30\n    }",
        "prometheus :9153",
        f"forward . {' '.join(options.coredns_upstreams) or '/etc/resolv.conf'}",
        "cache 30",
        "loop",
        "loadbalance",
    ]
    return options.coredns_corefile or ".:53 {\n" + "".join(f"    {plugin}\n" for plugin in plugins) + "}\n"


def _pod(context: HostContext) -> dict[str, Any]:
    container = {
        "name": "coredns",
        "image": releases.coredns_image(context),
        "args": flags.render({"conf": "/etc/coredns/Corefile"}, context.settings.addons.coredns_extra_args),
        "ports": [{"name": name, "containerPort": port, "protocol": protocol} for name, port, protocol in _PORTS],
        "resources": {"requests": {"cpu": "100m", "memory": "70Mi"}, "limits": {"memory": "170Mi"}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/coredns", "readOnly": True}],
        "livenessProbe": {"httpGet": {"path": "/health", "port": 8080}, "initialDelaySeconds": 60, "timeoutSeconds": 5},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8181}, "periodSeconds": 2},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            # The official binary carries this capability, and does not start without it.
            "capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
    }
    apart = {"labelSelector": {"matchLabels": _SELECTOR}, "topologyKey": "kubernetes.io/hostname"}
    return {
        "serviceAccountName": "coredns",
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [
            {"key": "CriticalAddonsOnly", "operator": "Exists"},
            {"key": CONTROL_PLANE_ROLE, "effect": "NoSchedule"},
            # A cloud controller may need DNS before it can lift this taint.
            {"key": "node.cloudprovider.kubernetes.io/uninitialized", "operator": "Exists"},
        ],
        "affinity": {
            "podAntiAffinity": {
                "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]
            }
        },
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65532,
            "seccompProfile": {"type": "RuntimeDefault"},
            "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "53"}],
        },
        "containers": [container],
        "volumes": [{"name": "config", "configMap": {"name": "coredns"}}],
    }
