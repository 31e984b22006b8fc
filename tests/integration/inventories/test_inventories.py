"""One cluster, written in each way that Ansible reads. No host is reached."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import (
    HostContext,
    HostState,
    place,
)
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts

HERE = Path(__file__).resolve().parent
GROUPS = "[kube_control_plane]\ncp {0}\n[kube_node]\nnode {0}\n"
# Each variable's clean value, and what people type after the equals sign.
CLUSTER = {
    "kube_version": ("1.33.4", "v1.33.4"),
    "kube_pod_cidrs": (["10.32.0.0/16"], "10.32.0.0/16"),
    "kube_node_port_range": ("20000-22767", "20000-22767"),
    "kube_verbosity": (2, "2"),
    "kube_http_proxy": ("http://proxy.example:3128", "proxy.example:3128"),
    "kube_no_proxy": (["a.example", "b.example"], "a.example, b.example"),
    "kube_feature_gates": ({"ImageVolume": True}, "ImageVolume=true"),
    "kube_api_endpoint": (None, ""),
    "host_disable_swap": (False, "false"),
    "host_manage_firewall": (False, "False"),
    "host_kernel_modules": (["nbd", "rbd"], "[nbd, rbd]"),
    "host_packages": (["vim", "less"], '["vim", "less"]'),
    "host_sysctls": ({"vm.swappiness": 1}, '{"vm.swappiness": 1}'),
    "joining_enabled": (True, "yes"),
    "etcd_data_dir": ("/srv/etcd", "/srv/etcd/"),
    "proxy_mode": ("ipvs", "IPVS"),
    "kubelet_labels": ({"release": "1.30", "rack": "7"}, "release=1.30,rack=7"),
    "kubelet_taints": (["a=b:NoSchedule"], "a=b:NoSchedule"),
    "apiserver_extra_args": ({"goaway-chance": 0.001}, "goaway-chance=0.001"),
    "containerd_registries": ([{"host": "a.io", "plain_http": True}], '[{"host": "a.io", "plain_http": true}]'),
}
CLEAN = {name: clean for name, (clean, _) in CLUSTER.items()}
LINES = "".join(f"{name}={typed}\n" for name, (_, typed) in CLUSTER.items())
WORDS = " ".join(f"{name}='{typed}'" for name, (_, typed) in CLUSTER.items())
HOSTS = {"kube_control_plane": {"hosts": {"cp": None}}, "kube_node": {"hosts": {"node": None}}}


def run(folder, files, *options):
    """Each host's settings and problems, and Ansible's warnings. The first file is the inventory."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    (folder / "action_plugins").mkdir()
    shutil.copy(HERE / "settings_action.py", folder / "action_plugins/settings.py")
    play = {
        "hosts": "{{ groups | boatyard.kube.hosts_for('cluster') }}",
        "gather_facts": False,
        "vars_files": [str(HERE.parents[2] / "playbooks/vars/cluster.yml")],
        "tasks": [{"settings": {"dest": str(folder)}}],
    }
    (folder / "play.yml").write_text(json.dumps([play]))
    command = ["ansible-playbook", "-i", next(iter(files)), "play.yml", *options]
    done = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return {host: pickle.loads((folder / host).read_bytes()) for host in ("cp", "node")}, " ".join(done.stderr.split())


def clean(variables):
    problems, found = Problems(), {}
    for host in ("cp", "node"):
        placed = {"kube_control_plane_hosts": ["cp"], "kube_worker": host == "node"}
        found[host] = read_settings({**variables, **placed}, problems), []
    assert problems.found == []
    return found


def plans(found):
    host_states, planned = {}, {}
    for number, (host, (settings, _)) in enumerate(found.items(), 1):
        facts = Facts(host, "x86_64", ["debian"], [6, 1], "/usr/bin/python3", [Address(f"192.0.2.{number}", 24, "a")])
        host_states[host] = HostState(facts=facts, member=place(host, settings, facts))
        context = HostContext(settings, facts, host_states[host].member, host_states.get)
        planned[host] = {
            step: plan.STEPS[step](context) for step in plan.dry_run_steps(context, is_primary=host == "cp")
        }
    return planned


@pytest.mark.parametrize(
    ("files", "options"),
    [
        pytest.param({"hosts.yml": yaml.safe_dump({"all": {"vars": CLEAN, "children": HOSTS}})}, [], id="yaml"),
        pytest.param({"hosts": GROUPS.format(WORDS)}, [], id="ini-hosts"),
        pytest.param({"hosts": f"{GROUPS.format('')}[all:vars]\n{LINES}".replace("\n", "\r\n")}, [], id="ini-group"),
        pytest.param({"hosts": GROUPS.format("")}, ["-e", WORDS], id="extra-vars"),
    ],
)
def test_every_form_gives_the_same_settings_and_plan(tmp_path, files, options):
    found, warnings = run(tmp_path, files, *options)
    assert found == clean(CLEAN)
    assert plans(found) == plans(clean(CLEAN)) != plans(clean({}))
    assert "boatyard" not in warnings


def test_typos_warn_and_damaged_values_are_refused(tmp_path):
    files = {
        "hosts": GROUPS.format("etcd_version=3.10") + "[all:vars]\nkube_pod_cidr=10.32.0.0/16\n",
        "group_vars/all.yml": "kube_version: 1.30\nkubelet_labels: {release: 1.30}\nkube_domain: '{{ unknown }}'\n",
    }
    found, warnings = run(tmp_path, files)
    undefined, *damaged = found["node"][1]
    assert (undefined.partition(":")[0], "'unknown' is undefined" in undefined) == ("kube_domain", True)
    assert damaged == [
        "kube_version: YAML read this as 1.3, not as text; quote it",
        "etcd_version: YAML read this as 3.1, not as text; quote it",
        "kubelet_labels: release: YAML read this as 1.3, not as text; quote it",
    ]
    assert warnings.count("has no effect; did you mean kube_pod_cidrs?") == 1


# With kubespray's names. The templates need variables of its roles, or filters of another collection.
KUBESPRAY = """
kube_version: v1.33.4
etcd_data_dir: /srv/etcd
kube_feature_gates: []
kubelet_feature_gates: [ImageVolume=True]
kubelet_healthz_port: 10348
containerd_registries:
  docker.io: [https://m.example]
containerd_extra_args: |
  [metrics]
    address = "{{ containerd_metrics_address }}"
containerd_registries_mirrors: [{prefix: quay.io, mirrors: [{host: https://m.example}]}]
kube_network_plugin: cilium
kube_proxy_mode: ipvs
kube_pods_subnet: 10.40.0.0/16
kube_cert_dir: "{{ kube_config_dir }}/ssl"
kube_apiserver_ip: "{{ kube_service_subnets | ansible.utils.ipaddr(1) }}"
kubelet_download_url: "{{ files_repo }}/{{ image_arch }}/kubelet"
kubeadm_certificate_key: "{{ lookup('password', inventory_dir + '/key.creds') }}"
"""


def test_kubesprays_inventory_does_not_stop_a_run(tmp_path):
    groups = "[etcd:children]\nkube_control_plane\n[k8s_cluster:children]\nkube_control_plane\nkube_node\n"
    files = {"hosts": GROUPS.format("etcd_member_name=a") + groups, "group_vars/k8s_cluster/cluster.yml": KUBESPRAY}
    found, warnings = run(tmp_path, files)
    ours = {
        "kube_version": "1.33.4",
        "kube_etcd_hosts": ["cp"],
        "etcd_data_dir": "/srv/etcd",
        "kubelet_feature_gates": {"ImageVolume": True},
        "kubelet_healthz_port": 10348,
        "containerd_registries": [{"host": "docker.io", "mirror": ["https://m.example"]}],
    }
    assert found == clean(ours)
    assert (warnings.count("has no effect"), "containerd_extra_args is TOML" in warnings) == (1, True)
    assert not (tmp_path / "key.creds").exists()
