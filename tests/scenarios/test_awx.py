"""Installed from a git URL as AWX does it, the collection builds a cluster. The example's templates run on that."""

import json
import secrets
import shutil

import boto3
import pytest
import yaml

from tests import lab

from . import readme
from .cluster import kubectl, sudo

pytestmark = pytest.mark.extended

EXAMPLE = lab.CHECKOUT / "examples/awx"
TEMPLATES = yaml.safe_load((EXAMPLE / "vars.yml").read_text())["templates"]
RESULTS = {
    "bootstrap": {"version": lab.KUBE_VERSION, "nodes": ["cp1"], "api_url": f"https://{lab.host('cp1').address}:6443"},
    "upgrade": {"version": lab.KUBE_VERSION, "hosts": ["cp1"]},
    "reboot": {"cp1": {"state": "not needed", "reasons": [], "packages": []}},
    "cluster_status": {"problems": [], "drift": []},
    "certificates": {},
    "backup": {"progress": "COMPLETED"},
    "export_images": {"progress": "COMPLETED"},
}


def test_it_builds_a_cluster_and_exports_its_images(git_user):
    readme.assert_builds_a_cluster_and_exports_its_images(git_user, "2.19")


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
def test_a_job_template_runs_in_a_fresh_folder_and_home(tarball_user, credentials, store, template, tmp_path):
    user, job = tarball_user, tmp_path / "job"
    environment, variables = {}, {question["variable"]: question["default"] for question in template.get("survey", [])}
    for injected, extra in map(credentials.get, template["credentials"]):
        environment |= injected
        variables |= extra
    shutil.copytree(EXAMPLE, job / "project")
    shutil.copytree(lab.INVENTORY, job / "inventory")
    for folder in (job / "env", tmp_path / "home"):
        folder.mkdir()
    (job / "inventory/hosts").write_text(readme.HOSTS)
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
