"""Whom a role takes for the cluster's hosts."""

import json
import subprocess

CASES = [
    ({}, ["cp1", "etcd1"]),
    ({"kube_etcd_hosts": ["cp1"]}, ["cp1"]),
    ({"kube_control_plane_hosts": "{{ groups.masters }}"}, ["m1"]),
    ({"kube_control_plane_hosts": "m1, m2\r\n", "kube_etcd_hosts": ""}, ["m1", "m2"]),
    ({"kube_control_plane_hosts": []}, []),
]


def test_the_groups_stand_in_only_where_no_control_planes_are_named(tmp_path):
    check = {"assert": {"that": "query('boatyard.kube.members', 'control_plane', 'etcd') == expected"}}
    tasks = [{**check, "vars": {**given, "expected": expected}} for given, expected in CASES]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    (tmp_path / "hosts").write_text("[kube_control_plane]\ncp1\n[etcd]\netcd1\n[masters]\nm1\n")

    command = ["ansible-playbook", "-i", "hosts", "play.yml"]
    done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)

    assert done.stdout.count("All assertions passed") == len(CASES), done.stdout + done.stderr
