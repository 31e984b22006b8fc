"""What is known of Kubernetes' kinds without asking a cluster."""

from __future__ import annotations

import re
from typing import NamedTuple

from .client import Object

CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
NAMESPACE = ("", "Namespace")
SECRET = ("", "Secret")

_BUILT_IN_GROUPS = frozenset(
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery"),
        *("events", "flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling"),
        "storage",
    )
)
_WORKLOADS = ("Pod", "ReplicationController", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob")
_HOOKS = ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_CLUSTER_WIDE = (
    *_HOOKS,
    *("CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "ClusterTrustBundle"),
    *("CustomResourceDefinition", "DeviceClass", "FlowSchema", "IPAddress", "IngressClass", "MutatingAdmissionPolicy"),
    *("MutatingAdmissionPolicyBinding", "Namespace", "Node", "PersistentVolume", "PriorityClass", "ResourceSlice"),
    *("PriorityLevelConfiguration", "RuntimeClass", "ServiceCIDR", "StorageClass", "ValidatingAdmissionPolicy"),
    *("ValidatingAdmissionPolicyBinding", "VolumeAttachment", "VolumeAttributesClass"),
)
NAMESPACE_NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
OBJECT_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?")


class Identity(NamedTuple):
    """Names an object in a way that is the same in every version of its API."""

    group: str
    kind: str
    namespace: str
    name: str

    @property
    def type(self) -> tuple[str, str]:
        return self.group, self.kind

    @property
    def built_in(self) -> bool:
        # The group of a custom resource must have a dot.
        return "." not in self.group or self.group in _BUILT_IN_GROUPS

    @property
    def holds_data(self) -> bool:
        """Tells whether deleting the object destroys what others have put in it."""
        return self.type in (NAMESPACE, CRD, ("", "PersistentVolumeClaim"), ("", "PersistentVolume"))

    @property
    def stage(self) -> int:
        """Orders objects so that each needs only earlier stages. Webhooks follow the pods that serve them."""
        if self.type in (NAMESPACE, CRD):
            return 0
        return 4 if not self.built_in else 3 if self.kind in _HOOKS else 2 if self.kind in _WORKLOADS else 1

    def __str__(self) -> str:
        return f"{self.kind} " + "/".join(filter(None, [self.namespace, self.name]))


def identity(found: Object) -> Identity:
    metadata = found["metadata"]
    return Identity(
        found["apiVersion"].rpartition("/")[0], found["kind"], metadata.get("namespace", ""), metadata["name"]
    )


def name_of(found: Object) -> str:
    return f"{found['metadata']['namespace']}/{found['metadata']['name']}"


def defined_by(crd: Object) -> tuple[str, str]:
    return crd["spec"]["group"], crd["spec"]["names"]["kind"]


def is_cluster_wide(named: Identity) -> bool:
    return named.built_in and named.kind in _CLUSTER_WIDE
