"""bootstrap refuses bad input. The hosts are stand-ins, since nothing but their facts is asked for."""

import json
import os
import subprocess

import pytest

from tests import lab

HOSTS = "[kube_control_plane]\ncp1 ansible_host=192.0.2.1\n[kube_node]\nnode1 ansible_host=192.0.2.2\n"


def refusal(folder, inventory=HOSTS, **variables):
    (folder / "hosts").write_text(inventory)
    stand_ins = {"ansible_connection": "empty_host", "ansible_become": False, "ansible_python_interpreter": "python3"}
    command = ["ansible-playbook", "-i", "hosts", "boatyard.kube.bootstrap", "-e", json.dumps(stand_ins | variables)]
    environment = {**os.environ, "ANSIBLE_CONNECTION_PLUGINS": str(lab.CHECKOUT / "tests/bench/connection_plugins")}
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    assert done.returncode != 0
    assert "TASK [boatyard.kube.preflight : " in done.stdout
    assert "TASK [boatyard.kube.host : " not in done.stdout, "that role is the first to change a host"
    return done.stdout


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
