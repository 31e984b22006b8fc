"""An empty host becomes a node through real cloud-init, with the userdata that the playbook writes.

The hosts' bridge drops pod addresses, so the cluster must choose VXLAN, and the new node must follow it.
"""

import base64
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from tests import lab, stats
from tests.lab import hosts, inventory
from tests.leaks import assert_hidden

from . import cluster
from .cluster import attempt, await_heartbeats, eventually, get, kubectl, put, sudo
from .host_files import holding_secrets
from .playbooks import bootstrap
from .providers import ENTRY, served_as
from .userdata import ASKED, JOINABLE, issue, tokens

MACHINE = "node2"
SEED = "/var/lib/cloud/seed/nocloud"


@pytest.fixture(scope="module", autouse=True)
def built():
    lab.fresh("cp1", "node1", MACHINE, topology="filtered")
    provider = served_as("userdata-provider")
    # Of the workers' group alone, which the playbook does not run on.
    workers = {"kubelet_extra_config": {"maxPods": 77}, "credential_provider_providers": [provider]}
    same = {"node1": {"kubelet_taints": ASKED["userdata_taints"]}}
    (lab.INVENTORY / "50-workers.yml").write_text(json.dumps({"kube_node": {"vars": workers, "hosts": same}}))
    inventory.write([host for host in hosts.existing() if host.name != MACHINE])
    with ThreadPoolExecutor() as pool:
        installed = pool.submit(cluster.install, MACHINE, "cloud-init")
        bootstrap(**JOINABLE)
        installed.result()


@pytest.fixture(scope="module")
def dest(tmp_path_factory):
    return tmp_path_factory.mktemp("userdata") / "user-data"


def test_the_playbook_writes_it_once_and_shows_no_token(dest):
    with patch.dict(os.environ, stats.SHOWN):
        run = issue("-vvv", "--diff", userdata_dest=str(dest))
    (token,) = tokens()
    secret = base64.b64decode(token["data"]["token-secret"]).decode()
    assert secret in dest.read_text()
    assert_hidden(run.output, secret)
    assert (stat.S_IMODE(dest.stat().st_mode), run.changed) == (0o600, {"cp1": 1})
    summary = stats.published(run.output)["userdata_summary"]
    assert (summary["path"], summary["size"]) == (str(dest), dest.stat().st_size)
    assert token["metadata"]["name"] == f"bootstrap-token-{summary['token_id']}"
    assert issue(userdata_dest=str(dest)).changed == {}


def test_the_machine_joins_and_its_pod_reaches_a_service(dest):
    put(MACHINE, f"{SEED}/meta-data", "instance-id: first\n")
    sudo(MACHINE, "install", "-m", "600", "/dev/stdin", f"{SEED}/user-data", input=dest.read_text())
    lab.reboot(MACHINE)
    status = attempt(MACHINE, "sudo", "cloud-init", "status", "--wait", "--format=json", timeout=400)
    assert json.loads(status.stdout)["errors"] == [], sudo(MACHINE, "journalctl", "-u", "boatyard-join", "-n", "40")
    eventually(lambda: MACHINE in cluster.ready_nodes())
    node = get("node", MACHINE)
    assert node["metadata"]["labels"]["pool"] == "batch"
    assert {"key": "spot", "value": "yes", "effect": "PreferNoSchedule"} in node["spec"]["taints"]
    assert cluster.start_workload(first=MACHINE, second="node1") == cluster.running_pod("web")["metadata"]["name"]
    assert kubectl("logs", "deployment/client") == "started\n"
    assert "dev boatyard4" in sudo(MACHINE, "ip", "route", "get", cluster.running_pod("web")["status"]["podIP"])


def test_it_has_the_files_of_a_node_that_the_roles_built():
    provider = "/usr/local/lib/kubelet/credentialproviders/lab-provider"
    programs = ("/opt/boatyard/routes/route_keeper.py", "/opt/boatyard/netfilter/netfilter_keeper.py")
    config = "/etc/kubernetes/kubelet.yaml"
    assert json.loads(sudo(MACHINE, "cat", config)) == json.loads(sudo("node1", "cat", config))
    for path in (*programs, provider):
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
    search = (
        MACHINE,
        ["/etc", "/opt", "/var/lib/cloud", "/var/log", "/run/cloud-init"],
        secret,
        ENTRY["env"][0]["value"],
    )
    assert holding_secrets(*search) == []
    assert f"{SEED}/user-data" in holding_secrets(*search, readable_by_all=False)
    assert_hidden(cluster.journals([MACHINE, "cp1"]), secret)


def test_it_is_ready_after_a_reboot_without_its_token():
    kubectl("delete", "secret", "-n", "kube-system", tokens()[0]["metadata"]["name"])
    lab.reboot(MACHINE)
    await_heartbeats("cp1", MACHINE)
    assert eventually(cluster.ask_service).startswith("web-")
    assert eventually(lambda: MACHINE in cluster.ready_nodes())
    assert sudo(MACHINE, "systemctl", "show", "-P", "ConditionResult", "boatyard-join") == "no\n"
