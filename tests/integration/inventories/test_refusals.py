"""bootstrap refuses bad input. The hosts are stand-ins, since nothing but their facts is asked for."""

import json
import os
import subprocess

import pytest

from tests import lab

HOSTS = "[kube_control_plane]\ncp1 ansible_host=192.0.2.1\n[kube_node]\nnode1 ansible_host=192.0.2.2\n"


def refusal(folder, inventory=HOSTS, **variables):
    """Its output and its warnings."""
    (folder / "hosts").write_text(inventory)
    stand_ins = {"ansible_connection": "empty_host", "ansible_become": False, "ansible_python_interpreter": "python3"}
    command = ["ansible-playbook", "-i", "hosts", "boatyard.kube.bootstrap", "-e", json.dumps(stand_ins | variables)]
    environment = {**os.environ, "ANSIBLE_CONNECTION_PLUGINS": str(lab.CHECKOUT / "tests/bench/connection_plugins")}
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    assert done.returncode != 0
    assert "TASK [boatyard.kube.preflight : " in done.stdout
    assert "TASK [Fetch and check the binaries]" not in done.stdout, "that task is the first to change a host"
    return done.stdout + " ".join(done.stderr.split())


def listed(output):
    """The problems in the result of the task that failed."""
    result, _ = json.JSONDecoder().raw_decode(output.partition("FAILED! => ")[2])
    return result["problems"]


COMMON_MISTAKES = {
    "proxy_mode": ("fast", "'fast' is not one of"),
    "kube_verbosity": ([1], "[1] is not a whole number"),
    "containerd_registries": ("{{ nowhere }}", "'nowhere' is undefined"),
    "apiserver_audit_policy": ("missing.yml", "missing.yml: it cannot be read"),
    "apiserver_webhook_config": ("/etc/hook", "Webhook in apiserver_authorization_mode need each other"),
    "kubelet_extra_config": ({"nope": 1}, "unknown key 'nope'"),
}


@pytest.mark.parametrize("has_control_plane", [True, False])
def test_mistakes_of_all_kinds_are_printed_once_each(tmp_path, has_control_plane):
    inventory = HOSTS if has_control_plane else HOSTS.replace("kube_control_plane", "others")
    inventory += "node2 ansible_host=192.0.2.3 kube_domain=other.local etcd_peer_port=x\n"
    expected = [text for _, text in COMMON_MISTAKES.values()]
    expected += ["node2: etcd_peer_port: 'x'", "kube_domain: must be the same on all hosts"]
    expected += [] if has_control_plane else ["there is no control plane"]

    output = refusal(tmp_path, inventory, **{name: value for name, (value, _) in COMMON_MISTAKES.items()})

    assert {text: output.count(text) for text in expected} == dict.fromkeys(expected, 1)
    assert len(listed(output)) == len(expected)
    assert "skipping" not in output


def test_all_problems_come_in_one_message(tmp_path):
    wrong = {"kube_pod_cidrs": "10.96.0.0/16", "kube_version": "1.34", "etcd_peer_port": "x"}
    output = refusal(tmp_path, kube_node_name="Same_Name", **wrong)
    assert "kube_pod_cidrs: 10.96.0.0/16 overlaps kube_service_cidrs 10.96.0.0/12" in output
    assert "kube_version: '1.34' is not a version" in output
    assert "cp1, node1 all have the node name same-name" in output
    assert "etcd_peer_port: 'x' is not a whole number" in output


def test_a_version_that_is_too_old(tmp_path):
    assert "kube_version: 1.29.4 is too old; use 1.31 or newer" in refusal(tmp_path, kube_version="v1.29.4")


@pytest.mark.parametrize("inventory", ["[kube_control_plane]\n[kube_node]\nnode1\n", "[masters]\ncp1\n"])
def test_an_empty_control_plane_group(inventory, tmp_path):
    assert "there is no control plane: put a host in the group kube_control_plane" in refusal(tmp_path, inventory)


def test_input_that_has_no_effect_is_named_once(tmp_path):
    (tmp_path / "group_vars/k8s_cluster").mkdir(parents=True)
    (tmp_path / "group_vars/all.yml").write_text(
        "kube_oidc_auth: true\nkube_pods_subnet: 10.233.64.0/18\nmetallb_enabled: false\n"
        "dns_domain: '{{ 1 | no_such_filter }}'\nkube_proxy_mode: ipvs\nproxy_mode: ipvs\n"
    )
    inventory = HOSTS.replace("192.0.2.2", "192.0.2.2 node_labels=a") + "[kube_nodes]\nnode2\n[kube-node]\nnode1\n"

    output = refusal(tmp_path, inventory, etcd_peer_port="x")

    assert output.count("kubespray's have no effect") == 1
    assert (
        "dns_domain (use kube_domain); kube_oidc_auth (use apiserver_authentication_config); "
        "kube_pods_subnet (use kube_pod_cidrs); node_labels (use kubelet_labels)"
    ) in output
    assert "metallb_enabled" not in output
    assert "kube_proxy_mode" not in output
    assert "the group kube_nodes has no effect on node2; did you mean kube_node?" in output
    assert "the group kube-node" not in output
    assert "group_vars/k8s_cluster is not read" in output
