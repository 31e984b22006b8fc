"""The API server's audit policy and log."""

from __future__ import annotations

from typing import Any

from .common.config_files import ConfigFile

POLICY = ConfigFile("apiserver_audit_policy", "Policy", "audit-policy", "audit-policy-file")
API_VERSION = "audit.k8s.io/v1"
# The limits are the least that the CIS benchmark accepts.
LOG_FLAGS = {
    "audit-log-compress": True,
    "audit-log-maxage": 30,
    "audit-log-maxbackup": 10,
    "audit-log-maxsize": 100,
    "audit-log-path": "/var/log/kube-apiserver/audit.log",
}

_READS = ["get", "list", "watch"]
_COMPONENTS = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", "system:kube-proxy"]
_MACHINES = ["system:nodes", "system:serviceaccounts"]
_HEARTBEATS = [
    {"group": "", "resources": ["events", "nodes/status", "pods/status"]},
    {"group": "events.k8s.io", "resources": ["events"]},
    {"group": "coordination.k8s.io", "resources": ["leases"]},
]
# It records who changed anything, who read a Secret, and what people read. It never records a request's body.
DEFAULT_POLICY: dict[str, Any] = {
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*", "/metrics", "/version"]},
        {"level": "None", "users": _COMPONENTS, "verbs": _READS},
        {"level": "None", "users": _COMPONENTS, "resources": _HEARTBEATS},
        {"level": "Metadata", "resources": [{"group": "", "resources": ["secrets"]}]},
        # A command in a pod or on a node begins as a read.
        {
            "level": "Metadata",
            "resources": [{"group": "", "resources": ["*/attach", "*/exec", "*/portforward", "*/proxy"]}],
        },
        {"level": "None", "userGroups": _MACHINES, "verbs": _READS},
        {"level": "None", "userGroups": _MACHINES, "resources": _HEARTBEATS},
        {"level": "Metadata"},
    ],
}
