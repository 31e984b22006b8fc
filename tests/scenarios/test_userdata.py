"""An empty host becomes a node through real cloud-init, with the userdata that the playbook writes."""

import base64
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from tests import lab, stats, userdata_samples
from tests.lab import hosts, inventory
from tests.scenarios import cluster
from tests.scenarios.certificates import await_heartbeats
from tests.scenarios.cluster import eventually, get, kubectl, put, sudo
from tests.scenarios.test_providers import ENTRY, served_as

MACHINE = "node2"
SEED = "/var/lib/cloud/seed/nocloud"
JOINABLE = {"joining_enabled": True, "joining_approval_seconds": 2, "kube_api_endpoint": lab.host("cp1").address}
ASKED = {"userdata_os": "debian", "userdata_labels": "pool=batch", "userdata_taints": "spot=yes:PreferNoSchedule"}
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


def issue(*arguments, **variables):
    return cluster.play("boatyard.kube.userdata", *arguments, **{**JOINABLE, **ASKED, **variables})


def tokens():
    return get("secrets", "-n", "kube-system", "--field-selector=type=bootstrap.kubernetes.io/token")["items"]


def install_cloud_init():
    cluster.install(MACHINE, "cloud-init")


@pytest.fixture(scope="module", autouse=True)
def built():
    provider = served_as("userdata-provider")
    # Of the workers' group alone, which the playbook does not run on.
    workers = {"kubelet_extra_config": {"maxPods": 77}, "credential_provider_providers": [provider]}
    same = {"node1": {"kubelet_taints": ASKED["userdata_taints"]}}
    (lab.INVENTORY / "50-workers.yml").write_text(json.dumps({"kube_node": {"vars": workers, "hosts": same}}))
    lab.up(MACHINE)
    inventory.write([host for host in hosts.existing() if host.name != MACHINE])
    with ThreadPoolExecutor() as pool:
        installed = pool.submit(install_cloud_init)
        cluster.bootstrap(**JOINABLE)
        installed.result()


@pytest.fixture(scope="module")
def dest(tmp_path_factory):
    return tmp_path_factory.mktemp("userdata") / "user-data"


def test_nothing_is_minted_for_a_refusal_or_in_check_mode(dest):
    refused = issue(check=False, kube_api_endpoint="", userdata_dest=str(dest))
    assert "needs a stable API endpoint" in refused.output
    assert "which Flatcar lacks" in issue(check=False, userdata_os="flatcar", userdata_dest=str(dest)).output
    assert issue("--check", "--diff", userdata_dest=str(dest)).changed == {"cp1": 1}
    assert (tokens(), dest.exists()) == ([], False)


def test_the_playbook_writes_it_once_and_shows_no_token(dest):
    with patch.dict(os.environ, stats.SHOWN):
        run = issue("-vvv", "--diff", userdata_dest=str(dest))
    (token,) = tokens()
    secret = base64.b64decode(token["data"]["token-secret"]).decode()
    assert (secret in dest.read_text(), secret in run.output) == (True, False)
    assert (stat.S_IMODE(dest.stat().st_mode), run.changed) == (0o600, {"cp1": 1})
    summary = stats.published(run.output)["userdata_summary"]
    assert (summary["path"], summary["size"]) == (str(dest), dest.stat().st_size)
    assert token["metadata"]["name"] == f"bootstrap-token-{summary['token_id']}"
    assert issue(userdata_dest=str(dest)).changed == {}


def test_the_machine_joins_and_its_pod_reaches_a_service(dest):
    put(MACHINE, f"{SEED}/meta-data", "instance-id: first\n")
    sudo(MACHINE, "install", "-m", "600", "/dev/stdin", f"{SEED}/user-data", input=dest.read_text())
    lab.reboot(MACHINE)
    status = lab.ssh(MACHINE, "sudo", "cloud-init", "status", "--wait", "--format=json", check=False, timeout=400)
    assert json.loads(status.stdout)["errors"] == [], sudo(MACHINE, "journalctl", "-u", "boatyard-join", "-n", "40")
    eventually(lambda: MACHINE in cluster.ready_nodes())
    node = get("node", MACHINE)
    assert node["metadata"]["labels"]["pool"] == "batch"
    assert {"key": "spot", "value": "yes", "effect": "PreferNoSchedule"} in node["spec"]["taints"]
    assert cluster.start_workload(first=MACHINE, second="node1") == cluster.running_pod("web")["metadata"]["name"]
    assert kubectl("logs", "deployment/client") == "started\n"


def test_it_has_the_files_of_a_node_that_the_roles_built():
    provider = "/usr/local/lib/kubelet/credentialproviders/lab-provider"
    for path in ("/etc/kubernetes/kubelet.yaml", "/opt/boatyard/routes/route_keeper.py", provider):
        assert sudo(MACHINE, "cat", path) == sudo("node1", "cat", path)
    assert sudo("node1", "cat", "/etc/containerd/config.toml").endswith(
        sudo(MACHINE, "cat", "/etc/containerd/config.toml")
    )
    running = [
        json.loads(kubectl("get", "--raw", f"/api/v1/nodes/{name}/proxy/configz")) for name in (MACHINE, "node1")
    ]
    own, built = (config["kubeletconfig"] for config in running)
    differing = {key for key in own | built if own.get(key) != built.get(key)}
    assert differing == {"serverTLSBootstrap", "tlsCertFile", "tlsPrivateKeyFile"}
    assert own["maxPods"] == 77
    assert "--image-credential-provider-config=" in sudo(MACHINE, "ps", "-ww", "-o", "args", "-C", "kubelet")


def test_only_root_reads_its_secrets():
    secret = base64.b64decode(tokens()[0]["data"]["token-secret"]).decode()
    readable = ("find", "/etc", "/opt", "/var/lib/cloud", "/var/log", "/run/cloud-init", "-type", "f", "-perm", "-o+r")
    patterns = f"{secret}\n{ENTRY['env'][0]['value']}"
    assert sudo(MACHINE, *readable, "-exec", "grep", "-lFf", "-", "{}", "+", input=patterns, check=False) == ""
    assert secret not in cluster.journals([MACHINE, "cp1"])


def test_it_is_ready_after_a_reboot_without_its_token():
    kubectl("delete", "secret", "-n", "kube-system", tokens()[0]["metadata"]["name"])
    lab.reboot(MACHINE)
    await_heartbeats("cp1", MACHINE)
    assert eventually(cluster.ask_service).startswith("web-")
    assert eventually(lambda: MACHINE in cluster.ready_nodes())
    assert sudo(MACHINE, "systemctl", "show", "-P", "ConditionResult", "boatyard-join") == "no\n"


def test_cloud_inits_schema_accepts_every_variant():
    variants = {name: text for name, text in userdata_samples.variants().items() if not name.startswith("flatcar")}
    # The RHEL family's are the same but for their name.
    distinct = {text: name for name, text in variants.items()}
    for text, name in {**distinct, "#cloud-config\nwrite_files: 1\n": "wrong"}.items():
        put(MACHINE, f"/root/variants/{name}", text)
    judge = 'for name in /root/variants/*; do cloud-init schema -c "$name" >&2 || basename "$name"; done'
    assert sudo(MACHINE, "sh", "-c", judge, timeout=300) == "wrong\n"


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
