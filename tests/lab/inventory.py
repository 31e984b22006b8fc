"""Writes the lab's inventory. Its files sort first, so that whatever a scenario adds to the folder wins."""

import json
import shlex

from . import binaries, files, releases, virtual_machines
from . import settings as s
from .remote import SSH_OPTIONS


def groups(hosts: list[s.Host]) -> dict[str, dict[str, dict[str, object]]]:
    # No empty etcd group: its absence is what puts etcd on the control plane.
    found: dict[str, dict[str, dict[str, object]]] = {"kube_control_plane": {"hosts": {}}, "kube_node": {"hosts": {}}}
    for host in hosts:
        found.setdefault(host.group, {"hosts": {}})["hosts"][host.name] = {"ansible_host": host.address}
    machines = [host for host in hosts if host.is_virtual_machine]
    if machines and not found["kube_control_plane"]["hosts"]:
        found["kube_control_plane"]["hosts"][machines[0].name] = {}
    return found


def write(hosts: list[s.Host]) -> None:
    registries = [
        {"host": "registry.k8s.io", "mirror": s.REGISTRY_URL},
        {"host": "docker.io", "mirror": s.REGISTRY_URL},
        {"host": s.REGISTRY, "ca_cert": s.CA_CERT.read_text()},
    ]
    variables = {
        "ansible_user": s.SSH_USER,
        "ansible_ssh_private_key_file": str(s.SSH_KEY),
        "ansible_ssh_common_args": shlex.join(SSH_OPTIONS),
        # Ansible's own socket names would be the same for every checkout's hosts.
        "ansible_control_path_dir": str(s.SOCKETS),
        "ansible_control_path": "%(directory)s/%%h",
        "ansible_python_interpreter": "/usr/bin/python3",
        "containerd_version": binaries.version_of(releases.CONTAINERD_2),
        "containerd_runc_version": binaries.version_of(releases.RUNC),
        "network_cni_version": binaries.version_of(releases.CNI),
        "kube_artifact_checksums": binaries.checksums(),
        "containerd_registries": registries,
        "export_images_registries": registries,
        "export_images_base_path": str(s.EXPORTS),
    }
    machines = {host.name: virtual_machines.variables() for host in hosts if host.is_virtual_machine}
    content = {"all": {"vars": variables, "hosts": machines, "children": groups(hosts)}}
    files.write(s.INVENTORY / "00-hosts.yml", json.dumps(content, indent=2) + "\n")
    files.link(s.INVENTORY / "01-variables.yml", s.SOURCE / "variables.yml")
