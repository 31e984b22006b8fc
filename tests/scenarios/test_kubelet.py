"""The kubelet role on node1."""

import json
import tarfile

import pytest

from tests import lab

from . import saved_clusters
from .cluster import eventually, get, invocations, kubectl, ready_nodes, restarted, sudo
from .playbooks import bootstrap

pytestmark = pytest.mark.extended

NODE = "node1"
IMAGE = "ghcr.io/siderolabs/kubelet"


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)


def apply(**variables):
    return bootstrap("--limit", NODE, **variables)


def running_config():
    return json.loads(eventually(lambda: kubectl("get", "--raw", f"/api/v1/nodes/{NODE}/proxy/configz")))[
        "kubeletconfig"
    ]


def reports(version):
    return eventually(lambda: get("node", NODE)["status"]["nodeInfo"]["kubeletVersion"] == f"v{version}")


@pytest.mark.parametrize("version", ["1.31.4", "1.32.3", "1.33.4", "1.34.3"])
def test_each_real_kubelet_runs_with_the_values_asked_for(version):
    lab.add_kubernetes(version)
    asked = {"maxPods": 77, "evictionHard": {"memory.available": "123Mi"}, "imageMinimumGCAge": "7m0s"}
    apply(kubelet_image=f"{IMAGE}:v{version}", kubelet_extra_config=asked, kubelet_feature_gates={"ImageVolume": True})
    assert reports(version)
    config = running_config()
    assert (config["maxPods"], config["imageMinimumGCAge"], config["featureGates"]) == (
        77,
        "7m0s",
        {"ImageVolume": True},
    )
    assert config["evictionHard"]["memory.available"] == "123Mi"
    assert config["evictionHard"]["nodefs.available"] == "10%"
    assert config["authentication"]["anonymous"] == {"enabled": False}
    assert "strict decoding error" not in sudo(NODE, "journalctl", "-u", "kubelet", "--no-pager")


def test_the_binaries_refuse_their_flags_before_any_service_is_touched():
    units = invocations([NODE])
    run = apply(
        check=False, proxy_extra_args={"masquerade-al": True}, kubelet_extra_args={"manifest-url-header": "nocolon"}
    )
    assert not run.ok
    assert "unknown flag: --masquerade-al; did you mean --masquerade-all?" in run.output
    assert "kubelet_extra_args or kubelet_feature_gates: kubelet says" in run.output
    assert restarted(units) == set()


def test_mounts_policies_static_pods_labels_and_taints():
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "static"},
        "spec": {"terminationGracePeriodSeconds": 1, "containers": [{"name": "web", "image": "lab/web:1"}]},
    }
    memory = [{"numaNode": 0, "limits": {"memory": "484Mi"}}]
    variables = {
        "kubelet_extra_mounts": [{"source": "/srv/fast disk", "destination": "/mnt/fast-disk", "options": ["rbind"]}],
        "kubelet_extra_config": {
            "cpuManagerPolicy": "static",
            "memoryManagerPolicy": "Static",
            "reservedMemory": memory,
        },
        "kubelet_manifests": {"static": pod},
        "kubelet_labels": {"node-role.kubernetes.io/batch": ""},
        "kubelet_taints": ["dedicated=batch:PreferNoSchedule"],
        "kubelet_unschedulable": True,
    }
    kubectl("taint", "--overwrite", "node", NODE, "theirs:PreferNoSchedule")
    apply(**variables)
    sudo(NODE, "touch", "/srv/fast disk/file")
    assert sudo(NODE, "ls", "/mnt/fast-disk") == "file\n"
    assert "mnt-fast" in sudo(NODE, "systemctl", "show", "-P", "After", "kubelet")
    namespaces = sudo(
        NODE, "readlink", "/proc/1/ns/mnt", f"/proc/{sudo(NODE, 'pgrep', '-x', 'kubelet').strip()}/ns/mnt"
    )
    assert len(set(namespaces.split())) == 1
    assert json.loads(sudo(NODE, "cat", "/var/lib/kubelet/cpu_manager_state"))["policyName"] == "static"
    assert json.loads(sudo(NODE, "cat", "/var/lib/kubelet/memory_manager_state"))["policyName"] == "Static"
    assert eventually(lambda: get("pod", f"static-{NODE}")["status"]["phase"] == "Running")
    node = get("node", NODE)
    assert node["spec"]["unschedulable"]
    assert {"dedicated", "theirs"} <= {taint["key"] for taint in node["spec"]["taints"]}
    assert "node-role.kubernetes.io/batch" in node["metadata"]["labels"]
    assert apply(**variables).changed == {}

    apply()
    assert "/mnt/fast-disk" not in sudo(NODE, "findmnt", "--raw", "--output=TARGET").split()
    assert json.loads(sudo(NODE, "cat", "/var/lib/kubelet/cpu_manager_state"))["policyName"] == "none"
    assert eventually(lambda: [taint["key"] for taint in get("node", NODE)["spec"]["taints"]] == ["theirs"])
    assert eventually(lambda: f"static-{NODE}" not in kubectl("get", "pods"))


def test_a_new_name_drops_the_old_credentials_and_the_binary_can_come_from_an_image(tmp_path):
    with tarfile.open(tmp_path / "layer.tar", "w", dereference=True) as layer:
        layer.add(lab.add_kubernetes("1.33.4") / "kubelet", "usr/local/bin/kubelet")
    image = f"{lab.REGISTRY}/lab/kubelet:v1.33.4"
    base = f"{lab.REGISTRY}/library/busybox:1.37"
    lab.run(
        "env", f"SSL_CERT_FILE={lab.CA_CERT}", "crane", "append", "-b", base, "-f", tmp_path / "layer.tar", "-t", image
    )
    renewed = "/var/lib/kubelet/pki/kubelet-client-current.pem"
    assert eventually(lambda: sudo(NODE, "ls", renewed))

    variables = {"kubelet_image": image, "kubelet_binary_from_image": True, "kubelet_cloud_provider_external": True}
    allowed = {"kube_allow_changes": ["kube_node_name"]}
    try:
        apply(kube_node_name="{{ inventory_hostname | replace('node1', 'renamed') }}", **allowed, **variables)
        node = get("node", "renamed")
        assert "renamed" in ready_nodes()
        assert node["status"]["nodeInfo"]["kubeletVersion"] == "v1.33.4"
        assert "-image-" in sudo(NODE, "ps", "-ww", "-o", "args", "-C", "kubelet")
        assert "node.cloudprovider.kubernetes.io/uninitialized" in [taint["key"] for taint in node["spec"]["taints"]]
    finally:
        apply(**allowed)
        kubectl("delete", "node", "renamed", "--ignore-not-found")
    assert reports(lab.KUBE_VERSION)
