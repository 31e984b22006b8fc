"""The Secret from which machine-controller, since 1.60, takes the userdata of a MachineDeployment."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field

from .._base.errors import Failure
from .._host.files import Changes
from .._k8s import apply
from .._k8s.apply import Manifests
from .._k8s.client import Access, Client, Object

NAMESPACE = "cloud-init-settings"
_REVISION = "machinedeployment.clusters.k8s.io/revision"


@dataclass(frozen=True)
class BootstrapSecret:
    access: Access
    # The MachineDeployment, as NAMESPACE/NAME.
    deployment: str
    revision: str = ""
    # If it is empty, the MachineDeployment is only read.
    userdata: str = field(default="", repr=False)


def converge(secret: BootstrapSecret, changes: Changes) -> Object:
    """Writes the Secret. Returns its `name` and `revision`, and the `machine_spec` of the MachineDeployment."""
    namespace, _, deployment = secret.deployment.partition("/")
    name = f"{deployment}-{namespace}-bootstrap-config"
    path = f"/apis/cluster.k8s.io/v1alpha1/namespaces/{namespace}/machinedeployments/{deployment}"
    found = Client(secret.access).get(path) or {}
    revision = secret.revision or found.get("metadata", {}).get("annotations", {}).get(_REVISION, "")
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
        apply.converge(Manifests(secret.access, wanted), changes)
    machine_spec = found.get("spec", {}).get("template", {}).get("spec", {})
    return {"name": f"{NAMESPACE}/{name}", "revision": revision, "machine_spec": machine_spec}
