"""A one-host cluster on a kernel of its own, and its backup restored on a second machine that enforces SELinux."""

import json

import pytest

from tests import lab

from .cluster import ask_service, eventually, get, kubectl, ready_nodes, running_pod, sudo
from .playbooks import bootstrap, play
from .recovery import BACKUP

pytestmark = pytest.mark.vm

FIRST, SECOND = "vm1", "vm2"
REBOOT = "boatyard.kube.reboot"
MODULES = {"overlay", "br_netfilter", "nf_conntrack"}
CONFINED = "cri-containerd.apparmor.d (enforce)"
# An emulated machine takes minutes to start a control plane.
PATIENCE = 600


def modules(host):
    return {line.split()[0] for line in sudo(host, "cat", "/proc/modules").splitlines()}


def swap(host):
    return sudo(host, "swapon", "--noheadings", "--show=NAME").split()


def unit_property(unit, name):
    return sudo(FIRST, "systemctl", "show", "-P", name, unit).strip()


def in_client(*argv, host=FIRST):
    return kubectl("exec", running_pod("client", host=host)["metadata"]["name"], "--", *argv, host=host).strip()


def ended_pod(script, host, **container):
    """Runs a script in a new pod, and returns how its container ended and what it printed."""
    spec = {"name": "once", "image": "busybox:1.37", "command": ["sh", "-c", script], **container}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "once"}}
    pod["spec"] = {"restartPolicy": "Never", "containers": [spec]}
    kubectl("create", "-f", "-", input=json.dumps(pod), host=host)

    def end():
        (status,) = get("pod", "once", host=host)["status"].get("containerStatuses", [{"state": {}}])
        return status["state"].get("terminated")

    reason, printed = eventually(end, PATIENCE)["reason"], kubectl("logs", "once", host=host)
    kubectl("delete", "pod", "once", host=host)
    return reason, printed


def test_the_machine_is_as_a_real_one_comes(drill):
    lab.fresh(FIRST)
    drill.origin.fill({"lab/web:1": "lab/web:latest"})
    drill.write_inventory()
    assert sudo(FIRST, "stat", "--file-system", "--format=%T", "/sys/fs/cgroup") == "cgroup2fs\n"
    assert swap(FIRST) == ["/dev/vdb"]
    assert not MODULES & modules(FIRST)
    assert sudo(FIRST, "cat", "/sys/module/apparmor/parameters/enabled") == "Y\n"


def test_a_wrong_clock_is_refused_before_anything_is_changed():
    sudo(FIRST, "date", "--set=-1 hour")
    run = bootstrap(check=False)
    sudo(FIRST, "date", "--set=+1 hour")
    assert not run.ok
    assert "s behind the controller's" in run.words
    assert run.changed == {}


def test_bootstrap_loads_the_modules_and_turns_swap_off(drill):
    bootstrap()
    assert ready_nodes(host=FIRST) == [FIRST]
    assert modules(FIRST) >= MODULES
    assert swap(FIRST) == []
    drill.start_workload(FIRST)
    assert eventually(lambda: ask_service(host=FIRST)).startswith("web-")


def test_the_containers_work_arounds_are_absent():
    assert "restrict_oom_score_adj = false" in sudo(FIRST, "cat", "/etc/containerd/config.toml")
    assert sudo(FIRST, "cat", f"/proc/{unit_property('kube-proxy', 'MainPID')}/oom_score_adj") == "-999\n"
    assert not unit_property("containerd", "ExecStartPre")


def test_apparmor_confines_a_pod():
    assert in_client("cat", "/proc/1/attr/current") == CONFINED


def test_a_pod_that_passes_its_memory_limit_is_killed():
    # containerd can miss the kill of a container that it has only just started.
    script = "cat /sys/fs/cgroup/memory.max; sleep 5; exec dd if=/dev/zero of=/dev/null bs=200M count=1"
    ended = ended_pod(script, FIRST, resources={"limits": {"memory": "64Mi"}})
    assert ended == ("OOMKilled", f"{64 * 2**20}\n")


def test_a_rerun_changes_nothing():
    assert bootstrap().changed == {}


def test_services_move_to_ipvs(drill):
    assert "kube-proxy" in sudo(FIRST, "nft", "list", "tables")
    # The rules ride along, as they take effect at the reboot that follows.
    drill.write_inventory(proxy_mode="ipvs", containerd_apparmor_rules=True)
    bootstrap()
    address = get("service", "web", host=FIRST)["spec"]["clusterIP"]
    in_hex = "".join(f"{int(part):02X}" for part in address.split("."))
    assert f"TCP  {in_hex}:0050 rr" in sudo(FIRST, "cat", "/proc/net/ip_vs")
    assert "kube-proxy" not in sudo(FIRST, "nft", "list", "tables")
    assert eventually(lambda: ask_service(host=FIRST)).startswith("web-")


def test_the_cluster_comes_back_from_a_real_reboot():
    def boot_id():
        return lab.ssh(FIRST, "cat", "/proc/sys/kernel/random/boot_id").stdout

    before, loaded = boot_id(), modules(FIRST) & {*MODULES, "ip_vs"}
    refused = play(REBOOT, check=False)
    assert (refused.ok, boot_id()) == (False, before)
    assert "it is the only control plane" in refused.words

    play(REBOOT, reboot_allow_api_downtime=True)
    assert get("node", FIRST, host=FIRST)["status"]["nodeInfo"]["bootID"] == boot_id().strip() != before.strip()
    assert ready_nodes(host=FIRST) == [FIRST]
    assert eventually(lambda: ask_service(host=FIRST), PATIENCE).startswith("web-")
    assert swap(FIRST) == []
    assert modules(FIRST) >= loaded
    # A kubelet that starts before containerd's socket exists ends, and is started again.
    served = int(unit_property("containerd", "ActiveEnterTimestampMonotonic"))
    assert 0 < served < int(unit_property("kubelet", "ExecMainStartTimestampMonotonic"))
    assert unit_property("kubelet", "NRestarts") == "0"
    # The kubelet's graceful shutdown leaves the pods of the last boot behind as ended ones.
    kubectl("delete", "pods", "--field-selector=status.phase!=Running", host=FIRST)


def test_apparmor_has_our_rules_since_the_reboot():
    profile = "include <tunables/global>\nprofile probe {\n  include <abstractions/base>\n}\n"
    assert "signal peer=@{profile_name}//&unconfined" in sudo(FIRST, "apparmor_parser", "--preprocess", input=profile)
    assert in_client("cat", "/proc/1/attr/current") == CONFINED
    assert in_client("sh", "-c", "timeout 1 sleep 60; echo $?") == "143"


def test_a_backup_restores_on_a_machine_that_enforces_selinux_and_keeps_its_swap(drill):
    play(BACKUP)
    drill.origin.destroy()
    lab.fresh(SECOND, selinux=True)
    drill.write_inventory(host_disable_swap=False)
    assert sudo(SECOND, "getenforce") == "Enforcing\n"
    run = drill.restore_and_check([SECOND], SECOND)
    assert "SELinux does not confine the pods" in run.words
    assert sudo(SECOND, "getenforce") == "Enforcing\n"
    assert swap(SECOND) == ["/dev/vdb"]


def test_a_new_pod_starts_under_selinux():
    assert ended_pod("echo started", SECOND) == ("Completed", "started\n")


def test_labelled_pods_are_refused_where_there_is_no_policy_for_them():
    run = bootstrap(check=False, containerd_selinux=True)
    assert not run.ok
    assert "containerd_selinux: no pod would start" in run.words
    assert run.changed == {}
