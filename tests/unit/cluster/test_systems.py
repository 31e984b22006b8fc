"""What differs between operating systems and between releases of containerd."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import apiserver, containerd, etcd, kubelet
from ansible_collections.boatyard.kube.plugins.module_utils._host import units

from tests import toml_reader

ROCKY, UBUNTU = ["rocky", "rhel"], ["ubuntu", "debian"]
LOGIN = {"containerd_registries": [{"host": "r.example", "username": "me", "password": "hunter2-hunter2"}]}


def files_of(context):
    return {file.path: file.content for file in containerd.component(context).files}


@pytest.mark.parametrize(
    ("distribution", "is_on", "variable", "enabled", "warning"),
    [
        (ROCKY, True, None, True, ""),
        (ROCKY, True, "false", False, ""),
        (ROCKY, False, True, False, "has no effect"),
        (["debian"], True, None, False, "does not confine the pods"),
        (["debian"], True, False, False, ""),
        (["debian"], False, None, False, ""),
    ],
)
def test_selinux_confines_pods_only_with_a_policy(inventory, distribution, is_on, variable, enabled, warning):
    context = inventory.add("cp", {"containerd_selinux": variable}, distribution=distribution, selinux=is_on)
    plugins = toml_reader.loads(files_of(context)[containerd.CONFIG])["plugins"]
    assert plugins["io.containerd.cri.v1.runtime"]["enable_selinux"] is enabled
    assert [warning in text for text in inventory.host_states["cp"].warnings] == [True] * bool(warning)


@pytest.mark.parametrize("part", [containerd, kubelet])
@pytest.mark.parametrize(
    ("distribution", "is_on", "is_labelled"),
    [(["debian"], True, True), (["debian"], False, False), (ROCKY, True, False)],
)
def test_under_debians_policy_a_unit_labels_its_binary(inventory, part, distribution, is_on, is_labelled):
    unit = part.component(inventory.add("cp", distribution=distribution, selinux=is_on)).files[0].content
    assert (f"ExecStartPre=/usr/bin/chcon --type=initrc_exec_t {units.command_in(unit)[0]}\n" in unit) is is_labelled


def test_selinux_without_a_policy_cannot_be_asked_for(inventory):
    inventory.add("cp", {"containerd_selinux": True}, selinux=True)
    [problem] = inventory.host_states["cp"].problems
    assert problem.startswith("containerd_selinux: no pod would start")


@pytest.mark.parametrize(
    ("facts", "variable", "added"),
    [
        ({"distribution": UBUNTU}, None, True),
        ({"distribution": UBUNTU}, False, False),
        ({"distribution": UBUNTU, "apparmor": False}, None, False),
        ({"kernel": [6, 16]}, None, False),
        ({"kernel": [6, 16]}, True, True),
        ({"kernel": [7, 0]}, None, True),
    ],
)
def test_apparmor_rules(inventory, facts, variable, added):
    context = inventory.add("cp", {"containerd_apparmor_rules": variable}, **{"apparmor": True, **facts})
    assert any("//&unconfined" in text for text in files_of(context).values()) is added


@pytest.mark.parametrize(
    ("distribution", "expected"), [(ROCKY, {"kubectl", "ctr", "etcdctl", "etcdutl"}), (UBUNTU, set())]
)
def test_sudo_finds_the_commands_on_the_rhel_family(inventory, distribution, expected):
    context = inventory.add("cp", distribution=distribution)
    links = [path for part in (apiserver, containerd, etcd) for path in part.component(context).links]
    assert {path.removeprefix("/usr/bin/") for path in links if path.startswith("/usr/bin/")} == expected


@pytest.mark.parametrize(
    ("release", "variables", "count"), [("2.3.4", LOGIN, 0), ("2.4.0", {}, 0), ("2.4.0", LOGIN, 1)]
)
def test_logins_are_checked_before_a_containerd_that_may_ignore_them_runs(inventory, release, variables, count):
    checks = plan.preparation(inventory.add("cp", {"containerd_version": release, **variables})).config_checks
    assert len(checks) == len(inventory.host_states["cp"].warnings) == count
    assert "hunter2" not in str(checks)


def test_a_removed_setting_in_the_extra_config_is_named(inventory):
    config = {"plugins": {"io.containerd.cri.v1.runtime": {"cni": {"bin_dir": "/x"}}, "other": {"registry": 1}}}
    inventory.add("cp", {"containerd_version": "2.4.1", "containerd_extra_config": config})
    [warning] = inventory.host_states["cp"].warnings
    assert warning.startswith("containerd_extra_config: containerd 2.4.1 may ignore cni.bin_dir")


def test_the_kubelet_starts_only_once_containerd_is_ready(inventory):
    context = inventory.add("cp")
    assert "\nType=notify\n" in files_of(context)["/etc/systemd/system/containerd.service"]
    assert "After=network-online.target containerd.service" in plan.STEPS["kubelet"](context)["spec"]
