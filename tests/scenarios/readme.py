"""The README's commands, as a user runs them who has the collection installed and the checkout out of reach."""

from tests import lab

from .cluster import ready_nodes

HOSTS = "[kube_control_plane]\ncp1\n\n[kube_node]\ncp1\n"


def assert_builds_a_cluster_and_exports_its_images(user, core):
    lab.fresh("cp1")
    (user.home / "hosts.ini").write_text(HOSTS)
    playbook = ("ansible-playbook", "-i", "hosts.ini", "-i", lab.INVENTORY)
    assert f"[core {core}." in user.run("ansible-playbook", "--version")
    output = user.run(*playbook, "boatyard.kube.bootstrap", "-e", "kube_admin_kubeconfig=admin.conf kube_verbosty=1")
    output += user.run(*playbook, "boatyard.kube.export_images", "-e", "export_images_base_path=~/cluster-images")
    assert ready_nodes() == ["cp1"]
    assert "client-key-data" in (user.home / "admin.conf").read_text()
    assert "coredns" in (user.home / "cluster-images/index.json").read_text()
    warnings = [line for line in output.splitlines() if "WARNING]" in line]
    assert ["did you mean kube_verbosity?" in line for line in warnings] == [True], warnings
