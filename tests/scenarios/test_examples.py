"""Every example of a role or module, on ansible-core 2.22. The roles build a cluster, each in a run of its own."""

import hashlib
import json
import secrets
import shutil
import subprocess
from pathlib import Path

import boto3
import pytest

from tests import examples, lab, stats, userdata_samples
from tests.examples import ROLE
from tests.lab import export_worker, remote

from . import saved_clusters
from .cluster import attempt, get, kubectl, ready_nodes, start_workload, sudo
from .host_files import find
from .playbooks import Run

pytestmark = pytest.mark.extended

HOSTS = ["cp1", "node1"]
PROVIDER = Path(__file__).with_name("provider_program.py")
SAMPLE_ID = "20260301T020000123Z-5f3a9c1e"
STEPS = [(where, name) for where, names in examples.ORDER for name in (names.split() if where == ROLE else [names])]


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
            **stats.SHOWN,
        }
        self.names = {
            "registry.example.com/tools/debug:1.4": f"{lab.REGISTRY}/lab/web:1",
            "https://registry.example.com/hub": lab.REGISTRY_URL,
            "registry.example.com": lab.REGISTRY,
            "https://files.example.com": lab.FILES_URL,
            "/etc/ssl/example-ca.pem": str(lab.CA_CERT),
            "VAULT_TOKEN": "PASSWORD",
            "/srv/": f"{self.home}/srv/",
            '"bucket": "backups"': f'"bucket": "{bucket}"',
        }
        self._write_files(bucket)

    def _write_files(self, bucket):
        variables = {
            "joining_enabled": True,
            "kube_verbosty": 1,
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
            "broken": {
                "hosts": {"cp9": {"ansible_host": lab.host("node1").address, "ansible_python_interpreter": "/no"}}
            },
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

    def play(self, playbook, *arguments):
        command = ("ansible-playbook", "-i", lab.INVENTORY, "-i", "hosts.json", playbook, *arguments)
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
        # Only where it is needed, so that the worker's roles have to find the control plane.
        issues_userdata = "boatyard.kube.userdata" in text or "boatyard.kube.internal.userdata_issue" in text
        endpoint = lab.host("cp1").address if issues_userdata else ""
        return self.play("example.yml", "-e", f"kube_api_endpoint={endpoint}")


@pytest.fixture(scope="module")
def reader(tarball_user):
    # The first example resets it.
    saved_clusters.start(saved_clusters.TwoWorkers)
    lab.discard("node2")
    return Reader(tarball_user)


def _create_what_examples_name():
    rights = lab.CHECKOUT / "roles/export_images/files/rbac"
    kubectl("apply", "-f", "-", input="".join((rights / name).read_text() for name in ("account.yml", "jobs.yml")))
    for command in (
        "namespace shop",
        "namespace payments",
        f"cronjob -n shop web --schedule=@yearly --image={lab.REGISTRY}/lab/web:1",
        f"secret generic -n image-export s3 --from-literal=access_key={lab.MINIO_ACCESS_KEY} "
        f"--from-literal=secret_key={lab.MINIO_SECRET_KEY}",
        "configmap -n kube-system kubelet-clients --from-file=client-ca-file=/etc/kubernetes/pki/ca.crt",
        "role -n kube-system kubelet-clients --verb=get --resource=configmaps --resource-name=kubelet-clients",
        "rolebinding -n kube-system kubelet-clients --role=kubelet-clients --group=system:nodes",
    ):
        kubectl("create", *command.split())
    worker = export_worker.archive(f"{lab.REGISTRY}/boatyard/export-worker:0.2.0")
    for host in HOSTS:
        subprocess.run(remote.ssh_command(host, "sudo ctr -n k8s.io images import -"), input=worker, check=True)


def built_as_bootstrap_would(reader):
    assert ready_nodes() == HOSTS
    assert reader.play("boatyard.kube.bootstrap").changed == {}
    assert start_workload(*HOSTS).startswith("web-")
    _create_what_examples_name()


def emptied(_):
    assert attempt("cp1", "systemctl", "is-active", "kubelet").stdout == "inactive\n"


def no_ca_is_made_past_a_broken_control_plane(reader):
    roles = ["boatyard.kube.balancer", "boatyard.kube.pki"]
    play = {"hosts": "cp1", "become": True, "vars": {"kube_control_plane_hosts": ["cp1", "cp9"]}, "roles": roles}
    only_the_second_role_fails = r"(?s)balancer : Run the node.*FAILED!.*cp9: The module interpreter '/no'"
    with pytest.raises(AssertionError, match=only_the_second_role_fails):
        reader.try_out([play])
    assert find("cp1", ["/etc"], "-name", "ca.key") == []


def removed(_):
    assert ready_nodes() == ["cp1"]
    assert sudo("node1", "find", "/etc/kubernetes", "-type", "f") == ""


def restored(_):
    assert get("deployment", "web")
    assert ready_nodes() == HOSTS


AFTER = {
    "reset": emptied,
    "host": no_ca_is_made_past_a_broken_control_plane,
    "renewal": built_as_bootstrap_would,
    "remove_node": removed,
    "restore": restored,
}
# Some of what each hands to AWX. The tests of the job templates have the other operations.
RESULTS = {
    "reset": {"hosts": HOSTS},
    "rotate_ca": {"phase": "done", "hosts": HOSTS},
    "rotate_encryption_key": {"phase": "done", "hosts": ["cp1"]},
    "remove_node": {"nodes": ["node1"]},
    # The example's playbook takes up what its role began.
    "restore": {"course": "resume"},
}


@pytest.mark.parametrize(("where", "names"), STEPS, ids=[f"{where}-{names.split()[0]}" for where, names in STEPS])
def test_an_example_runs(reader, where, names):
    if where == ROLE:
        output = reader.try_out(examples.of_role(names)).output
        assert f"TASK [boatyard.kube.{names} : " in output
        assert "did you mean kube_verbosity?" in output
        if names in RESULTS:
            assert RESULTS[names].items() <= stats.published(output)[names].items()
        AFTER.get(names, lambda _: None)(reader)
    else:
        # The lab's images have public names, which lead nowhere without its mirror.
        mirrors = {"registries": "{{ export_images_registries }}"}
        defaults = {f"boatyard.kube.{name}": mirrors for name in ("image_export", "image_restore")}
        output = reader.try_out(examples.of_plugins(where, names, module_defaults=defaults)).output
        assert output.count("PLAY [all]") == len(names.split())
