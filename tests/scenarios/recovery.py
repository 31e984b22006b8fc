"""The steps of the drill: back up, lose every host and the registry, and restore onto new hosts."""

import base64
import json
from pathlib import Path

from tests import lab
from tests.leaks import assert_hidden

from .cluster import ask_service, control_plane_secrets, eventually, get, journals, kubectl, sudo
from .playbooks import bootstrap, play
from .registries import Registry

BACKUP, RESTORE = "boatyard.kube.backup", "boatyard.kube.restore"
PASSPHRASE, SECRET = "tide tables and tar 1912", "opens-the-till-7391"


def records(store):
    return [json.loads(path.read_text()) for path in sorted((store / "exports").iterdir())]


def workloads(host):
    """The node and the image of each app's only pod, once they all are ready."""
    pods = get("pods", host=host)["items"]
    statuses = [pod["status"].get("containerStatuses", [{}])[0] for pod in pods]
    assert sorted(status.get("name", "") for status in statuses if status.get("ready")) == ["client", "web"]
    assert len(pods) == 2
    return {
        status["name"]: (pod["spec"]["nodeName"], status["imageID"]) for pod, status in zip(pods, statuses, strict=True)
    }


def start_workload_with_a_secret(host="cp1"):
    """Returns the image that each app runs."""
    workload = Path(__file__).with_name("recovery_workload.yml").read_text()
    eventually(lambda: kubectl("apply", "-f", "-", input=workload, host=host))
    return {app: image for app, (_, image) in eventually(lambda: workloads(host)).items()}


class Drill:
    """Has the registry that is lost, the one that replaces it, and the store."""

    def __init__(self, tmp_path_factory):
        self.origin, self.rescue = (Registry(tmp_path_factory.mktemp(name)) for name in ("origin", "rescue"))
        self.store = tmp_path_factory.mktemp("recovery") / "store"

    def close(self):
        self.origin.destroy()
        self.rescue.destroy()

    def write_inventory(self, **more):
        mirrored = [
            {"host": host, "mirror": f"https://{self.origin.host}"} for host in ("docker.io", "registry.k8s.io")
        ]
        registries = [*mirrored, self.origin.entry, self.rescue.entry]
        variables = {
            "containerd_registries": registries,
            "backup_registries": registries,
            "backup_base_path": str(self.store),
            "backup_passphrase": PASSPHRASE,
            "backup_retention": {"max_successful": 2},
            **more,
        }
        (lab.INVENTORY / "50-recovery.yml").write_text(json.dumps({"all": {"vars": variables}}))

    def build_cluster(self, collections=None):
        lab.fresh("cp1", "node1")
        self.origin.fill({"lab/web:1": "lab/web:latest"})
        self.write_inventory()
        bootstrap(collections=collections)
        self.start_workload("cp1")
        kubectl("label", "node", "cp1", "rack=east")

    def start_workload(self, control_plane):
        """Also notes what must be the same, and what must stay hidden, after the restore."""
        self.images = start_workload_with_a_secret(control_plane)
        self.admin = sudo(control_plane, "cat", "/etc/kubernetes/admin.conf")
        self.secrets = [PASSPHRASE, *control_plane_secrets(control_plane)]

    def lose_everything(self, *new_hosts):
        self.origin.destroy()
        lab.fresh(*new_hosts)
        self.write_inventory()

    def restore_and_check(self, control_planes, worker):
        run, host = play(RESTORE, "-vvv", restore_registry=self.rescue.host), control_planes[0]
        assert eventually(lambda: ask_service(host=host)).startswith("web-")
        assert eventually(lambda: workloads(host)) == {app: (worker, image) for app, image in self.images.items()}
        for server in control_planes:
            as_old_admin = ("--kubeconfig=/dev/stdin", f"--server=https://{lab.host(server).address}:6443")
            secret = get("secret", "till", *as_old_admin, host=host, input=self.admin)
            assert base64.b64decode(secret["data"]["code"]).decode() == SECRET
        pinned = sudo(
            worker, "ctr", "-n", "k8s.io", "images", "list", "-q", 'labels."io.cri-containerd.pinned"==pinned'
        )
        assert "docker.io/library/busybox:1.37" in pinned
        assert_hidden(run.output + journals([*control_planes, worker]), *self.secrets)
        return run
