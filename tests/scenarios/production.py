"""examples/production as a user would fill it in, with the lab's hosts, servers and charts."""

import json
import shutil

import yaml

from tests import charts, lab

from .identity_provider import IdentityProvider
from .playbooks import play
from .recovery import PASSPHRASE

VIP, AUDIT_TOKEN = "192.168.77.200", "collects-the-events-5512"
DEFAULT_CLASS = {"storageclass.kubernetes.io/is-default-class": "true"}


class Production:
    def __init__(self, folder):
        self.provider, self.folder = IdentityProvider(), folder / "production"
        self.kubeconfig = self.folder / "admin.conf"
        shutil.copytree(lab.CHECKOUT / "examples/production", self.folder)
        shutil.copy(lab.CA_CERT, self.folder / "files/ca.pem")
        own = {
            "192.0.2.100": VIP,
            "https://login.example.org": self.provider.url,
            "https://audit.example.org": self.provider.url,
            "/srv/backups/production": str(folder / "store"),
        }
        variables = self.folder / "group_vars/all"
        for path in variables.iterdir():
            text = path.read_text()
            for example, value in own.items():
                text = text.replace(example, value)
            path.write_text(text)
        secrets = {"vault_backup_passphrase": PASSPHRASE, "vault_audit_token": AUDIT_TOKEN}
        (variables / "vault.yml").write_text(json.dumps(secrets))
        (variables / "addons.yml").write_text(json.dumps(_with_lab_charts(variables / "addons.yml", folder)))

    def close(self):
        self.provider.close()

    def boot(self, control_planes, workers):
        lab.fresh(*control_planes, *workers)
        groups = {"kube_control_plane": control_planes, "kube_node": workers}
        assert groups.keys() == yaml.safe_load((self.folder / "hosts.yml").read_text()).keys()
        # The lab's inventory comes first, and so would be the hosts' inventory_dir.
        own = {"inventory_dir": str(self.folder)}
        hosts = {group: {"hosts": dict.fromkeys(names, own)} for group, names in groups.items()}
        (self.folder / "hosts.yml").write_text(json.dumps(hosts))

    def play(self, name, *arguments, **options):
        return play(f"boatyard.kube.{name}", "-i", self.folder / "hosts.yml", *arguments, **options)

    def kubectl(self, *argv, **options):
        """Runs outside the cluster, with the kubeconfig that the first run saved."""
        return lab.run(lab.tool("kubectl"), f"--kubeconfig={self.kubeconfig}", *argv, **options)


def _with_lab_charts(path, folder):
    """Each release keeps its name and namespace, and runs one pod. The load balancer's also brings its CRDs."""
    variables, chart = yaml.safe_load(path.read_text()), charts.shop(folder)
    objects = {"metallb": [_definition(kind) for kind in ("IPAddressPool", "L2Advertisement")]}
    for name, release in variables["addons_charts"].items():
        values = {"image": "lab/web:1", "objects": objects.get(name, [])}
        variables["addons_charts"][name] = {"chart": chart, "namespace": release["namespace"], "values": values}
    # The StorageClass comes as upstream's plain manifest has it, and a patch makes it the default.
    storage = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "local-path"}}
    variables["addons_manifests"]["storage"] = {**storage, "provisioner": "rancher.io/local-path"}
    variables["addons_patches"].append({**storage, "metadata": {"name": "local-path", "annotations": DEFAULT_CLASS}})
    return variables


def _definition(kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.metallb.io"},
        "spec": {
            "group": "metallb.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    }
