"""Every example of a role or module, on ansible-core 2.22. The roles build a cluster, each in a run of its own."""

import hashlib
import json
import secrets
import shutil
from pathlib import Path

import boto3
import pytest

from tests import examples, lab, userdata_samples
from tests.examples import CONTROLLER, ROLE

from .cluster import Run, ask_service, eventually, get, kubectl, ready_nodes, start_workload, sudo

PROVIDER = Path(__file__).with_name("provider_program.py")
SAMPLE_ID = "20260301T020000123Z-5f3a9c1e"
STEPS = [
    (where, name) for where, names in examples.ORDER for name in (names.split() if where == ROLE else [names])
]


class Reader:
    """Has what the examples speak of: its files, hosts and buckets, under the lab's names."""

    def __init__(self, user):
        self.user, self.home, bucket = user, user.home, f"examples-{secrets.token_hex(4)}"
        keys = {"aws_access_key_id": lab.MINIO_ACCESS_KEY, "aws_secret_access_key": lab.MINIO_SECRET_KEY}
        boto3.client("s3", "us-east-1", endpoint_url=lab.MINIO_URL, **keys).create_bucket(Bucket=bucket)
        self.environment = {
            **{name.upper(): value for name, value in keys.items()},
            "AWS_ENDPOINT_URL": lab.MINIO_URL,
            "ANSIBLE_GATHERING": "explicit",
            "ANSIBLE_PIPELINING": "true",
        }
        self.names = {
            "registry.example.com/tools/debug:1.4": f"{lab.REGISTRY}/lab/web:1",
            "https://registry.example.com/hub": lab.REGISTRY_URL,
            "registry.example.com": lab.REGISTRY,
            "https://files.example.com": lab.FILES_URL,
            "/etc/ssl/example-ca.pem": str(lab.CA_CERT),
            "/srv/": f"{self.home}/srv/",
            '"bucket": "backups"': f'"bucket": "{bucket}"',
        }
        self._write_files(bucket)

    def _write_files(self, bucket):
        variables = {
            "joining_enabled": True,
            "rotate_ca_roll_pods": True,
            "rotate_ca_token_grace": 1,
            "registry_password": secrets.token_hex(),
            "vault_token": secrets.token_hex(),
            "vault_cfssl_token": secrets.token_hex(),
            "vault_backup_passphrase": secrets.token_hex(),
            "vault_provider_sha256": hashlib.sha256(PROVIDER.read_bytes()).hexdigest(),
        }
        store = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
        groups = {
            **{name: {"hosts": {"cp1": None}} for name in ("kube_node", "masters", "signer")},
            "stores": {"hosts": {"backup1": store}},
        }
        storage = {"target": "S3", "s3": {"bucket": bucket, "region": "eu-west-1", "useRole": True}}
        pod = {"containers": [{"name": "web", "image": "docker.io/lab/web:1"}]}
        files = {
            "hosts.json": {"all": {"vars": variables, "children": groups}},
            "bootstrap.conf": userdata_samples.request()["Kubeconfig"],
            "deploy/web.json": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": pod},
            "nightly.yaml": {
                "apiVersion": "raczylo.com/v1",
                "kind": "ClusterImageExport",
                "spec": {"name": "nightly", "basePath": "/production", "storage": storage},
            },
        }
        for folder in ("deploy", "files"):
            (self.home / folder).mkdir()
        for name, content in files.items():
            (self.home / name).write_text(json.dumps(content))
        shutil.copy(PROVIDER, self.home / "files/ecr-credential-provider")
        shutil.copy(PROVIDER, lab.FILES_ROOT / "vault-provider")

    def play(self, playbook):
        command = ("ansible-playbook", "-i", lab.INVENTORY, "-i", "hosts.json", playbook)
        output = self.user.run(*command, **self.environment)
        assert "DEPRECATION" not in output
        assert "no hosts matched" not in output
        return Run(True, output)

    def try_out(self, plays):
        text = json.dumps(plays)
        newest = max(self.home.glob("srv/backups/images/exports/*.json"), default=Path(SAMPLE_ID))
        for example, real in {**self.names, SAMPLE_ID: newest.stem}.items():
            text = text.replace(example, real)
        (self.home / "example.yml").write_text(text)
        return self.play("example.yml")


@pytest.fixture(scope="module")
def reader(users):
    lab.up("cp1", "node1")
    return Reader(users["2.22"])


def built_as_bootstrap_would(reader):
    assert ready_nodes() == ["cp1", "node1"]
    assert reader.play("boatyard.kube.bootstrap").changed == {}
    assert start_workload("cp1", "node1").startswith("web-")


def emptied(_):
    assert sudo("cp1", "systemctl", "is-active", "kubelet", check=False) == "inactive\n"


def removed(_):
    assert ready_nodes() == ["cp1"]


def restored(_):
    assert get("deployment", "web")
    eventually(lambda: ready_nodes() == ["cp1"])


AFTER = {"reset": emptied, "addons": built_as_bootstrap_would, "remove_node": removed, "restore": restored}


@pytest.mark.parametrize(("where", "names"), STEPS, ids=[f"{where}-{names.split()[0]}" for where, names in STEPS])
def test_an_example_runs(reader, where, names):
    if where == ROLE:
        assert f"TASK [boatyard.kube.{names} : " in reader.try_out(examples.of_role(names)).output
        AFTER.get(names, lambda _: None)(reader)
    else:
        # The lab's images have public names, which lead nowhere without its mirror.
        mirrors = {"registries": "{{ export_images_registries }}"}
        defaults = {f"boatyard.kube.{name}": mirrors for name in ("image_export", "image_restore")}
        output = reader.try_out(examples.of_plugins(where, names, module_defaults=defaults)).output
        assert "skipped=0" in output or where != CONTROLLER
