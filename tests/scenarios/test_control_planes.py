"""Three control planes that also run workloads."""

import json

from tests import lab

from .cluster import bootstrap, eventually, get, invocations, kubectl, ready_nodes, sudo

HOSTS = ["cp1", "cp2", "cp3"]


def test_they_need_an_endpoint():
    assert "kube_api_endpoint: several control planes need one address" in bootstrap(check=False).output


def test_they_form_one_cluster_and_no_secret_is_shown():
    # The lab has no load balancer, so the endpoint is one of them.
    groups = {
        "kube_node": {"hosts": dict.fromkeys(HOSTS)},
        "all": {"vars": {"kube_api_endpoint": lab.host("cp2").address}},
    }
    (lab.INVENTORY / "50-control-planes.yml").write_text(json.dumps(groups))
    output = bootstrap("--diff", "-vvv").output
    assert ready_nodes() == HOSTS
    assert [node["spec"].get("taints") for node in get("nodes")["items"]] == [None] * 3
    assert "PRIVATE KEY" not in output
    assert sudo("cp1", "grep", '"secret"', "/etc/kubernetes/pki/encryption.json").split('"')[3] not in output


def test_a_secret_reads_the_same_through_each():
    kubectl("create", "secret", "generic", "shared", "--from-literal=word=same")
    for host in HOSTS:
        assert get("--server=https://127.0.0.1:6443", "secret", "shared", host=host)["data"] == {"word": "c2FtZQ=="}


def test_a_bad_flag_leaves_every_etcd_member_running_and_its_folder_cannot_be_changed():
    assert "etcd would start empty" in bootstrap(check=False, etcd_data_dir="/srv/etcd").output
    run = bootstrap(check=False, etcd_extra_args={"no-such-flag": 1})
    assert "flag provided but not defined: -no-such-flag" in run.output
    assert all(f"fatal: [{host}]" in run.output for host in HOSTS)
    assert "never been healthy" not in run.output
    assert {(host, "etcd") for host in HOSTS} <= invocations(HOSTS).keys()
    assert eventually(ready_nodes) == HOSTS


def test_a_run_goes_on_without_one_of_them():
    lab.poweroff("cp1")
    run = bootstrap(check=False, scheduler_verbosity=2)
    assert run.changed == {"cp2": 1, "cp3": 1}


def test_the_routed_network_makes_way_for_another():
    assert sudo("cp2", "ip", "route", "show", "proto", "177")
    bootstrap("--limit", "cp2,cp3", kube_network="none")
    assert sudo("cp2", "ip", "route", "show", "proto", "177") == sudo("cp2", "ls", "/etc/cni/net.d") == ""
    assert "boatyard" not in sudo("cp2", "nft", "list", "tables")
