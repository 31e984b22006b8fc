"""An export by Jobs, with the shipped rights, in a namespace that enforces the Pod Security level `restricted`."""

import json
import re
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.request import parse_request
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.run import export_images
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs import job_template
from ansible_collections.boatyard.kube.plugins.module_utils._store.store import Store
from ansible_collections.boatyard.kube.plugins.module_utils._store.verification import damaged_blobs

from tests import lab
from tests.lab import export_worker, images, remote
from tests.leaks import assert_hidden

from . import saved_clusters
from .cluster import eventually, get, kubectl, sudo
from .playbooks import in_background, play
from .stalling_registry import PASSWORD, USERNAME, StallingRegistry

pytestmark = pytest.mark.extended

NODE, NAMESPACE = "cp1", "image-export-jobs"
IMAGE = "worker.lab.test/export-worker:1"
JOBS = {
    "image": IMAGE,
    "namespace": NAMESPACE,
    "service_account": "worker",
    "node_selector": {"kubernetes.io/hostname": NODE},
    "tolerations": [{"operator": "Exists"}],
}
RBAC = lab.CHECKOUT / "roles/export_images/files/rbac"


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)


@pytest.fixture(scope="module")
def bucket():
    keys = {"aws_access_key_id": lab.MINIO_ACCESS_KEY, "aws_secret_access_key": lab.MINIO_SECRET_KEY}
    made = boto3.resource("s3", "us-east-1", endpoint_url=lab.MINIO_URL, **keys).Bucket(f"jobs-{secrets.token_hex(4)}")
    made.create()
    yield made
    for item in made.objects.all():
        item.delete()
    made.delete()


@pytest.fixture(scope="module")
def common(bucket):
    """The options of every export here."""
    load = remote.ssh_command(NODE, "sudo ctr -n k8s.io images import -")
    subprocess.run(load, input=export_worker.archive(IMAGE), check=True)
    rights = "".join((RBAC / name).read_text() for name in ("account.yml", "cluster.yml", "jobs.yml"))
    kubectl("apply", "-f", "-", input=rights)
    kubeconfig = json.loads(kubectl("config", "view", "--raw", "--flatten", "-o", "json"))
    kubeconfig["clusters"][0]["cluster"]["server"] = f"https://{lab.host(NODE).address}:6443"
    kubeconfig["users"][0]["user"] = {"token": kubectl("create", "token", "-n", "image-export", "image-export").strip()}
    keys = {"access_key": lab.MINIO_ACCESS_KEY, "secret_key": lab.MINIO_SECRET_KEY}
    s3 = {"bucket": bucket.name, "endpoint": lab.MINIO_URL, **keys}
    return {"kubeconfig": kubeconfig, "discover": False, "storage": {"target": "S3", "s3": s3}}


@pytest.fixture
def registry():
    coredns = json.loads(json.loads((images.built() / "manifests.json").read_text())[images.COREDNS])
    server = StallingRegistry(coredns["layers"][0]["digest"])
    yield server
    server.close()


def through(registry, *names):
    return {
        "additional_images": [f"{registry.host}/{name}" for name in names],
        "registries": [{"host": registry.host, "plain_http": True}],
        "docker_config": {"auths": {registry.host: {"username": USERNAME, "password": PASSWORD}}},
    }


def variables(options):
    return {f"export_images_{name}": value for name, value in options.items()}


def export(options, check_mode=False):
    return export_images(parse_request(options), check_mode, pytest.fail)


def objects(kinds="jobs,pods,secrets"):
    return get(kinds, "-n", NAMESPACE)["items"]


def folders(bucket, base_path):
    return {item.key.split("/")[1] for item in bucket.objects.filter(Prefix=f"{base_path}/")}


def container_state(pod):
    return get("pod", "-n", NAMESPACE, pod["metadata"]["name"])["status"]["containerStatuses"][0]["state"]


def lone_worker():
    """Its Job, its pod and its Secret, once it runs and no other is left."""
    found = objects()
    assert [item["kind"] for item in found] == ["Job", "Pod", "Secret"]
    assert found[1]["status"]["phase"] == "Running"
    return found


def test_with_a_worker_killed_the_export_equals_a_single_machines(common, bucket, registry, tmp_path):
    options = {**common, **through(registry, *lab.IMAGES), "base_path": "killed", "max_concurrent_jobs": 2}
    by_jobs = {**options, "jobs": JOBS, "job_annotations": {"example.com/team": "platform"}}
    with ThreadPoolExecutor(1) as background:
        running = background.submit(play, "boatyard.kube.export_images", "-vvv", **variables(by_jobs))
        try:
            eventually(lambda: running.done() or registry.downloads)
            assert not running.done(), running.result().output
            # The other worker finishes and is removed. This one cannot finish.
            job, pod, secret = eventually(lone_worker)
            assert "example.com/team" in job["metadata"]["annotations"].keys() & pod["metadata"]["annotations"].keys()
            assert pod["spec"]["serviceAccountName"] == "worker"
            assert secret["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"]
            assert_hidden(json.dumps([job, pod]), PASSWORD, lab.MINIO_SECRET_KEY)
            assert "exports" not in folders(bucket, "killed")

            container = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
            sudo(NODE, "ctr", "-n", "k8s.io", "tasks", "kill", "--signal", "SIGKILL", container)
            ended = eventually(lambda: container_state(pod).get("terminated"))
            assert ended["exitCode"] == 137
        finally:
            registry.released.set()
        output = running.result().output
    assert len(registry.downloads) > 1
    assert lab.BRIDGE_IP not in registry.clients
    assert "progress: " in output
    assert_hidden(output, PASSWORD, lab.MINIO_SECRET_KEY)
    eventually(lambda: not objects())
    assert folders(bucket, "killed") == {"blobs", "exports", "index.json", "oci-layout"}

    store = Store(parse_request(options).backend)
    (record,) = store.records()
    alone = export({**options, "storage": None, "base_path": str(tmp_path)})
    assert record.progress == "COMPLETED"
    assert len(record.images) == len(lab.IMAGES)
    assert record.images == alone.record.images
    assert store.blob_sizes() == alone.fetched
    assert not damaged_blobs(store, store.blob_sizes())
    assert f'"bytes_transferred": {sum(alone.fetched.values())}' in output


def test_a_killed_controllers_worker_stops_and_the_next_run_clears_up(common, bucket, registry):
    options = {**common, **through(registry, images.COREDNS), "base_path": "orphan", "jobs": JOBS}
    # The download stands still until the registry is released, so the run cannot end meanwhile.
    with in_background("boatyard.kube.export_images", **variables(options)) as output:
        eventually(lambda: registry.downloads and re.search(r"progress: 0 of 1 images, \S+ MiB", output()))
    (pod,) = objects("pods")
    # Any run on this machine clears the dead one's lock away, as its expiry would.
    with Store(parse_request(options).backend).lock("exclusive"):
        registry.released.set()
        ended = eventually(lambda: container_state(pod).get("terminated"))
    assert "holds no lock" in ended["message"]
    assert "jobs" in folders(bucket, "orphan")
    assert objects("jobs")

    assert export(options, check_mode=True).changed
    assert len(objects("jobs")) == 1
    assert "exports" not in folders(bucket, "orphan")
    options["additional_images"].append(f"{registry.host}/lab/absent:1")
    record = export(options).record
    assert [image.reference for image in record.images] == options["additional_images"][:1]
    assert [failure.reference for failure in record.failures] == options["additional_images"][1:]
    eventually(lambda: not objects())
    assert folders(bucket, "orphan") == {"blobs", "exports", "index.json", "oci-layout"}


def test_workers_that_cannot_work_fail_the_export_with_the_cause(common, bucket, monkeypatch):
    monkeypatch.setattr(job_template, "RELEASE", "0.0.1")
    monkeypatch.setattr(f"{job_template.__package__}.job_state.REFUSAL_GRACE", 1)
    cases = {
        "and the playbook 0.0.1; build the image from 0.0.1": {},
        'cannot start: .*serviceaccount "nobody" not found': {"service_account": "nobody"},
        "cannot start: (ErrImagePull|ImagePullBackOff).*lab/absent": {"image": f"{lab.REGISTRY}/lab/absent:1"},
        "cannot make the Job .*unknown field .*limit": {"resources": {"limit": {"cpu": 1}}},
    }
    options = {**common, "additional_images": [f"{lab.REGISTRY}/{images.PAUSE}"], "base_path": "refused"}
    with ThreadPoolExecutor(len(cases)) as pool:
        runs = {cause: pool.submit(export, {**options, "jobs": {**JOBS, **jobs}}) for cause, jobs in cases.items()}
    for cause, run in runs.items():
        with pytest.raises(Failure, match=cause):
            run.result()
    eventually(lambda: not objects())
    assert folders(bucket, "refused") == set()
