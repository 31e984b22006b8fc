"""The playbook `userdata` refuses, checks and serves machine-controller, and cloud-init judges its output."""

import base64
import json

import pytest

from tests import userdata_samples

from . import saved_clusters
from .cluster import eventually, get, install, kubectl, put, sudo
from .playbooks import bootstrap
from .userdata import JOINABLE, issue, tokens

pytestmark = pytest.mark.extended

HOST = "node2"
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {
        "name": "machinedeployments.cluster.k8s.io",
        "annotations": {"api-approved.kubernetes.io": "unapproved"},
    },
    "spec": {
        "group": "cluster.k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "MachineDeployment", "plural": "machinedeployments"},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": ANYTHING}}],
    },
}


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)
    bootstrap(**JOINABLE)


def test_nothing_is_minted_for_a_refusal_or_in_check_mode(tmp_path):
    dest = tmp_path / "user-data"
    refused = issue(check=False, kube_api_endpoint="", userdata_dest=str(dest))
    assert "needs a stable API endpoint" in refused.output
    assert "which Flatcar lacks" in issue(check=False, userdata_os="flatcar", userdata_dest=str(dest)).output
    assert issue("--check", "--diff", userdata_dest=str(dest)).changed == {"cp1": 1}
    assert (tokens(), dest.exists()) == ([], False)


def test_cloud_inits_schema_accepts_every_variant():
    install(HOST, "cloud-init")
    variants = {name: text for name, text in userdata_samples.variants().items() if not name.startswith("flatcar")}
    # The RHEL family's are the same but for their name.
    distinct = {text: name for name, text in variants.items()}
    for text, name in {**distinct, "#cloud-config\nwrite_files: 1\n": "wrong"}.items():
        put(HOST, f"/root/variants/{name}", text)
    judge = 'for name in /root/variants/*; do cloud-init schema -c "$name" >&2 || basename "$name"; done'
    assert sudo(HOST, "sh", "-c", judge, timeout=300) == "wrong\n"


def test_the_secret_has_its_deployments_revision():
    wanted = {"userdata_machine_deployment": "workers", "userdata_os": ""}
    assert "kube-system/workers is not there" in issue(check=False, **wanted).output
    assert tokens() == []
    kubectl("apply", "-f", "-", input=json.dumps(CRD))
    revision = {"machinedeployment.clusters.k8s.io/revision": "3"}
    metadata = {"namespace": "kube-system", "name": "workers", "annotations": revision}
    deployment = {"apiVersion": "cluster.k8s.io/v1alpha1", "kind": "MachineDeployment", "metadata": metadata}
    deployment["spec"] = {"template": {"spec": {"providerSpec": {"value": {"operatingSystem": "rockylinux"}}}}}
    eventually(lambda: kubectl("apply", "-f", "-", input=json.dumps(deployment)))
    assert issue(**wanted).changed
    secret = get("secret", "-n", "cloud-init-settings", "workers-kube-system-bootstrap-config")
    assert secret["metadata"]["annotations"]["k8c.io/machine-deployment-revision"] == "3"
    text = base64.b64decode(secret["data"]["cloud-config"]).decode().replace("<MACHINE_NAME>", "w7")
    assert "--hostname-override=w7" in userdata_samples.files_in(text)["/etc/systemd/system/kubelet.service"][0]
    assert "dnf -y install" in userdata_samples.files_in(text)[userdata_samples.SCRIPT][0]
    assert issue(**wanted).changed == {}
