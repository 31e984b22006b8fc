"""The Secret from which machine-controller, since 1.60, takes the userdata of a MachineDeployment."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field

from .._base.errors import Failure
from .._host.files import Changes
from . import objects
from .client import Access, Client
from .objects import Manifests

NAMESPACE = "cloud-init-settings"
_REVISION = "machinedeployment.clusters.k8s.io/revision"


@dataclass(frozen=True)
class BootstrapSecret:
    access: Access
    # NAMESPACE/NAME
    deployment: str
    revision: str = ""
    # Empty to only find the revision.
    userdata: str = field(default="", repr=False)


def converge(secret: BootstrapSecret, changes: Changes) -> tuple[str, str]:
    """Returns its name and revision."""
    namespace, _, deployment = secret.deployment.partition("/")
    name, revision = f"{deployment}-{namespace}-bootstrap-config", secret.revision
    if not revision:
        path = f"/apis/cluster.k8s.io/v1alpha1/namespaces/{namespace}/machinedeployments/{deployment}"
        revision = (Client(secret.access).get(path) or {}).get("metadata", {}).get("annotations", {}).get(_REVISION, "")
    if not revision:
        raise Failure(
            f"the MachineDeployment {secret.deployment} is not there, or machine-controller has given it no revision; "
            "create it, or set userdata_revision"
        )
    if secret.userdata:
        metadata = {
            "namespace": NAMESPACE,
            "name": name,
            "annotations": {"k8c.io/machine-deployment-revision": revision},
        }
        data = {"cloud-config": base64.b64encode(secret.userdata.encode()).decode()}
        wanted = [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
            {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data},
        ]
        objects.converge(Manifests(secret.access, wanted), changes)
    return f"{NAMESPACE}/{name}", revision
