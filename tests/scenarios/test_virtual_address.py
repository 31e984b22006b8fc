"""A live cluster gets a virtual address, hands it over, changes it to an IPv6 one, and is reset."""

import json
import os
import time
from unittest.mock import patch

import pytest

from tests import lab, stats

from . import saved_clusters
from .cluster import HOSTS, await_heartbeats, eventually, get, install, invocations, ready_nodes, restarted, sudo
from .playbooks import bootstrap, play
from .userdata import ASKED

pytestmark = pytest.mark.extended

VIP, VIP6 = "192.168.77.250", "fd00:b0a7::250"
CONTROL_PLANES, WORKERS = ("cp1", "cp2"), ("node1", "node2")
ALL = (*HOSTS, "cp2")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("virtual-address") / "admin.conf"


@pytest.fixture(scope="module")
def variables(saved):
    """With two control planes the workers have balancers, which they must leave. cp2 has a firewall."""
    saved_clusters.start(saved_clusters.TwoWorkers)
    lab.up("cp2")
    install("cp2", "ufw")
    sudo("cp2", "ufw", "allow", "22/tcp")
    sudo("cp2", "ufw", "--force", "enable")
    given = {"joining_enabled": True, "kube_admin_kubeconfig": str(saved)}
    bootstrap(**given)
    return {**given, "kube_api_vip": VIP}


def holders(address):
    return [host for host in CONTROL_PLANES if sudo(host, "ip", "-o", "address", "show", "to", address).strip()]


def last_logged(host, pattern):
    """When keepalived's unit last logged this. The hosts share one clock."""
    entry = sudo(host, "journalctl", "-u", "kube-keepalived", "--grep", pattern, "--lines=1", "--output=json")
    return int(json.loads(entry)["__REALTIME_TIMESTAMP"]) / 1e6


def server_in(kubeconfig):
    return json.loads(kubeconfig)["clusters"][0]["cluster"]["server"]


def is_served(saved):
    asked = (lab.tool("kubectl"), f"--kubeconfig={saved}", "--request-timeout=1s", "get", "--raw", "/readyz")
    return lab.run(*asked, check=False).returncode == 0


def assert_in_use(address, url, saved):
    assert len(holders(address)) == 1
    assert server_in(saved.read_text()) == url
    assert is_served(saved)
    assert url in get("configmap", "-n", "kube-public", "cluster-info")["data"]["kubeconfig"]
    for host in WORKERS:
        assert server_in(sudo(host, "cat", "/etc/kubernetes/kubelet.conf")) == url
    await_heartbeats("cp1", *ALL)
    assert ready_nodes() == sorted(ALL)


def test_an_address_in_use_is_refused(variables):
    run = bootstrap(check=False, **{**variables, "kube_api_vip": lab.BRIDGE_IP})
    assert (run.ok, run.changed) == (False, {})
    assert f"something else answers on {lab.BRIDGE_IP}" in run.words


def test_it_is_added_in_one_run_that_restarts_no_control_plane(variables, saved):
    before = invocations(ALL)
    bootstrap(**variables)
    assert_in_use(VIP, f"https://{VIP}:6443", saved)
    assert not {unit for _, unit in restarted(before)} & {"etcd", "kube-apiserver", "containerd"}
    for host in WORKERS:
        assert sudo(host, "systemctl", "show", "--value", "-p", "LoadState", "kube-balancer") == "not-found\n"


def test_a_rerun_changes_nothing_and_it_is_no_nodes_address(variables):
    assert bootstrap(**variables).changed == {}
    assert VIP not in json.dumps([get("nodes"), get("endpointslices")])
    assert f"src {VIP} " not in sudo(holders(VIP)[0], "ip", "route", "get", lab.host("node1").address)


def test_userdata_has_it(variables, tmp_path):
    play("boatyard.kube.userdata", userdata_dest=str(tmp_path / "user-data"), **ASKED, **variables)
    assert f"https://{VIP}:6443" in (tmp_path / "user-data").read_text()


def test_a_restart_of_the_api_server_hands_it_over(variables, saved):
    # It goes both ways, so that cp2 must hear the holder through its firewall.
    for _ in CONTROL_PLANES:
        (first,) = holders(VIP)
        sudo(first, "systemctl", "restart", "--no-block", "kube-apiserver")
        eventually(lambda first=first: holders(VIP) not in ([], [first]) and is_served(saved))
        # Without word from the holder, the other would wait for three advertisements to be missed.
        stopped = last_logged(first, "^Stopping")
        assert 0 < last_logged(holders(VIP)[0], "Entering MASTER STATE") - stopped < 2
        # The file `candidate` would not do, since the keepalived that is stopping still has one.
        eventually(lambda first=first, stopped=stopped: last_logged(first, "Entering BACKUP STATE") > stopped)
        # A host that heard no holder would take the address within this time.
        time.sleep(4)
        assert holders(VIP) == [host for host in CONTROL_PLANES if host != first]


def test_status_names_the_holder(variables):
    with patch.dict(os.environ, stats.SHOWN):
        found = stats.published(play("boatyard.kube.status", **variables).output)["cluster_status"]
    assert found["virtual_address"] == {"address": VIP, "holders": holders(VIP)}
    assert found["drift"] == []


def test_it_changes_to_an_ipv6_address_only_with_consent(variables, saved):
    changed = {**variables, "kube_api_vip": VIP6}
    assert f"kube_api_vip: it is {VIP} on cp1, cp2" in bootstrap(check=False, **changed).words
    bootstrap(**changed, kube_allow_changes=["kube_api_vip"])
    assert_in_use(VIP6, f"https://[{VIP6}]:6443", saved)
    assert holders(VIP) == []


def test_a_reset_releases_it(variables):
    play("boatyard.kube.reset", "--limit", ",".join(CONTROL_PLANES), reset_confirm=True)
    assert holders(VIP6) == []
    for host in CONTROL_PLANES:
        assert sudo(host, "find", "/etc", "-name", "*kube-keepalived*") == ""
