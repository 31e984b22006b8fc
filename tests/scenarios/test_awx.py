"""Installed from a git URL as AWX does it, the collection builds a cluster. The example's templates run on that."""

import json
import secrets
import shutil
from pathlib import Path

import boto3
import pytest
import yaml

from tests import lab

from . import readme
from .cluster import kubectl, sudo

pytestmark = pytest.mark.extended

EXAMPLE = lab.CHECKOUT / "examples/awx"
TEMPLATES = yaml.safe_load((EXAMPLE / "vars.yml").read_text())["templates"]
# The jobs run in this order. The rotation of the CAs is last, because it ends the token of the credential Cluster API.
RESULTS = {
    "bootstrap": {"version": lab.KUBE_VERSION, "nodes": ["cp1"], "api_url": f"https://{lab.host('cp1').address}:6443"},
    "upgrade": {"version": lab.KUBE_VERSION, "hosts": ["cp1"]},
    "reboot": {"cp1": {"state": "not needed", "reasons": [], "packages": []}},
    "status": {"problems": [], "drift": []},
    "certificates": {},
    "backup": {"progress": "COMPLETED"},
    "export_images": {"progress": "COMPLETED"},
    "restore_images": {},
    "copy_exports": {},
    "reconcile_exports": {},
    "download": {"architectures": [lab.ARCH]},
    "defragment": {"full": False},
    "userdata": {},
    "adopt": {"adopted": True, "refusals": []},
    "remove_node": {"nodes": ["gone"]},
    "reset": {"hosts": ["cp1"]},
    "restore": {"course": "replace"},
    "rotate_encryption_key": {"phase": "done", "hosts": ["cp1"]},
    "rotate_ca": {"phase": "done", "hosts": ["cp1"]},
}
KEYS = {"status": ["cluster_status"], "userdata": ["userdata_summary"], "restore": ["restore", "bootstrap"]}
# Userdata needs a cluster that machines can join.
JOINING = {"joining_enabled": True, "kube_api_endpoint": lab.host("cp1").address}


def playbook_of(template):
    return Path(template["playbook"]).stem


def answers(name, store, folder):
    """Returns what a user enters in the survey, and the lab's values for what the example's inventory has."""
    return {
        "restore_images": {"restore_images_registry": f"{lab.REGISTRY}/awx"},
        "copy_exports": {
            "copy_exports_to_base_path": "offsite",
            "copy_exports_to_storage": store["export_images_storage"],
        },
        "reconcile_exports": {"reconcile_exports_destinations": [{"base_path": f"{folder}/{{namespace}}"}]},
        "download": {"download_dir": str(folder), "download_architectures": lab.ARCH},
        "remove_node": {"remove_node_hosts": "gone\n"},
        "reset": {"reset_confirm": "true"},
        "rotate_ca": {"rotate_ca_token_grace": 1},
    }.get(name, {})


def test_it_builds_a_cluster_and_exports_its_images(git_user):
    readme.assert_builds_a_cluster_and_exports_its_images(git_user, "2.19")


@pytest.fixture(scope="module")
def credentials(tmp_path_factory):
    """What AWX injects for each: environment variables, and extra variables."""
    files = (
        "export_images/files/rbac/account.yml",
        "export_images/files/rbac/cluster.yml",
        "reconcile_exports/files/rbac.yml",
    )
    rights = "".join((lab.CHECKOUT / "roles" / name).read_text() for name in files)
    kubectl("apply", "-f", "-", input=rights)
    # The guide advises this right, without which each export warns.
    kubectl("create", "clusterrole", "list-configmaps", "--verb=list", "--resource=configmaps")
    account = "--serviceaccount=image-export:image-export"
    kubectl("create", "clusterrolebinding", "list-configmaps", "--clusterrole=list-configmaps", account)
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


@pytest.mark.parametrize(
    "template", sorted(TEMPLATES, key=lambda template: list(RESULTS).index(playbook_of(template))), ids=playbook_of
)
def test_a_job_template_runs_in_a_fresh_folder_and_home(tarball_user, credentials, store, template, tmp_path):
    user, job, name = tarball_user, tmp_path / "job", playbook_of(template)
    environment, variables = {}, {question["variable"]: question["default"] for question in template.get("survey", [])}
    for injected, extra in map(credentials.get, template["credentials"]):
        environment |= injected
        variables |= extra
    variables |= JOINING | answers(name, store, tmp_path / "volume")
    if name == "remove_node":
        kubectl("create", "-f", "-", input='{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gone"}}')
    shutil.copytree(EXAMPLE, job / "project")
    shutil.copytree(lab.INVENTORY, job / "inventory")
    for folder in (job / "env", tmp_path / "home"):
        folder.mkdir()
    (job / "inventory/hosts").write_text(readme.HOSTS)
    (job / "env/extravars").write_text(json.dumps(store | variables))
    environment |= {"HOME": f"{tmp_path}/home", "ANSIBLE_COLLECTIONS_PATH": str(user.collections)}

    output = user.run("ansible-runner", "run", job, "--playbook", template["playbook"], **environment)

    warnings = [line for line in output.splitlines() if "WARNING]" in line]
    assert ["gone was not reached" in line for line in warnings] == ([True] if name == "remove_node" else []), warnings
    events = (json.loads(path.read_text()) for path in job.glob("artifacts/*/job_events/*.json"))
    (results,) = (event["event_data"]["artifact_data"] for event in events if event["event"] == "playbook_on_stats")
    keys = KEYS.get(name, [name])
    assert results.keys() == set(keys)
    result = results[keys[0]]
    assert {key: result.get(key) for key in RESULTS[name]} == RESULTS[name]
    # No tenant has asked for an export, so that playbook's list is empty.
    assert bool(result) == (name != "reconcile_exports")
