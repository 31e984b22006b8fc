"""The README's commands and the example for AWX, with the collection installed and the checkout out of reach."""

import json
import secrets
import shutil
from pathlib import Path

import boto3
import pytest
import yaml

from tests import lab

from .cluster import kubectl, ready_nodes, sudo

HOSTS = "[kube_control_plane]\ncp1\n\n[kube_node]\ncp1\n"
EXAMPLE = lab.CHECKOUT / "examples/awx"
TEMPLATES = yaml.safe_load((EXAMPLE / "vars.yml").read_text())["templates"]
RESULTS = {
    "bootstrap": {"version": lab.KUBE_VERSION, "nodes": ["cp1"], "api_url": f"https://{lab.host('cp1').address}:6443"},
    "upgrade": {"version": lab.KUBE_VERSION, "hosts": ["cp1"]},
    "cluster_status": {"problems": [], "drift": []},
    "certificates": {},
    "backup": {"progress": "COMPLETED"},
    "export_images": {"progress": "COMPLETED"},
}


def test_a_git_url_and_the_tarball_install_the_same_files(users):
    """So each core needs to be tried with only one of them."""

    def installed(user):
        root = user.collections / "ansible_collections/boatyard/kube"
        found = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".pyc")
        # The two lists of contents are ansible-galaxy's own.
        return {path.relative_to(root): path.read_bytes() for path in found if path.stem not in ("FILES", "MANIFEST")}

    from_git, from_tarball = installed(users["2.19"]), installed(users["2.22"])
    assert Path("playbooks/bootstrap.yml") in from_git
    assert [name for name in from_git | from_tarball if from_git.get(name) != from_tarball.get(name)] == []


@pytest.mark.parametrize("core", ["2.19", "2.22"])
def test_it_builds_a_cluster_and_exports_its_images(users, core):
    user = users[core]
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


@pytest.fixture(scope="module")
def credentials(tmp_path_factory):
    """What AWX injects for each: environment variables, and extra variables."""
    rights = "".join(
        (lab.CHECKOUT / "roles/export_images/files/rbac" / name).read_text() for name in ("account.yml", "cluster.yml")
    )
    kubectl("apply", "-f", "-", input=rights)
    authority = tmp_path_factory.mktemp("injected") / "ca"
    authority.write_text(sudo("cp1", "cat", "/etc/kubernetes/pki/ca.crt"))
    api = {
        "K8S_AUTH_HOST": f"https://{lab.host('cp1').address}:6443",
        "K8S_AUTH_API_KEY": kubectl("create", "token", "-n", "image-export", "image-export").strip(),
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(authority),
    }
    return {
        "Cluster hosts": ({}, {}),
        "Cluster API": (api, {}),
        "Backup store": (
            {"AWS_ACCESS_KEY_ID": lab.MINIO_ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": lab.MINIO_SECRET_KEY},
            {},
        ),
        "Backup passphrase": ({}, {"backup_passphrase": secrets.token_hex()}),
    }


@pytest.fixture(scope="module")
def store():
    keys = {"aws_access_key_id": lab.MINIO_ACCESS_KEY, "aws_secret_access_key": lab.MINIO_SECRET_KEY}
    name = f"awx-{secrets.token_hex(4)}"
    boto3.client("s3", "us-east-1", endpoint_url=lab.MINIO_URL, **keys).create_bucket(Bucket=name)
    storage = {"target": "s3", "s3": {"bucket": name, "endpoint": lab.MINIO_URL}}
    return {"export_images_storage": storage, "export_images_base_path": "/production/"}


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template["playbook"])
def test_a_job_template_runs_in_a_fresh_folder_and_home(users, credentials, store, template, tmp_path):
    user, job = users["2.22"], tmp_path / "job"
    environment, variables = {}, {question["variable"]: question["default"] for question in template.get("survey", [])}
    for injected, extra in map(credentials.get, template["credentials"]):
        environment |= injected
        variables |= extra
    shutil.copytree(EXAMPLE, job / "project")
    shutil.copytree(lab.INVENTORY, job / "inventory")
    for folder in (job / "env", tmp_path / "home"):
        folder.mkdir()
    (job / "inventory/hosts").write_text(HOSTS)
    (job / "env/extravars").write_text(json.dumps(store | variables))
    environment |= {"HOME": f"{tmp_path}/home", "ANSIBLE_COLLECTIONS_PATH": str(user.collections)}

    output = user.run("ansible-runner", "run", job, "--playbook", template["playbook"], **environment)

    assert "WARNING]" not in output
    events = (json.loads(path.read_text()) for path in job.glob("artifacts/*/job_events/*.json"))
    (results,) = (event["event_data"]["artifact_data"] for event in events if event["event"] == "playbook_on_stats")
    ((name, result),) = results.items()
    assert template["playbook"] == f"playbooks/{name.removeprefix('cluster_')}.yml"
    assert {key: result.get(key) for key in RESULTS[name]} == RESULTS[name]
    assert result
