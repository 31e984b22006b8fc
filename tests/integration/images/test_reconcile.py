"""ClusterImageExport objects on a real API server."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._images.custom_resource import reconcile
from ansible_collections.boatyard.kube.plugins.module_utils._images.custom_resource.reconcile import Reconciler
from ansible_collections.boatyard.kube.plugins.module_utils._store.location import open_backend
from ansible_collections.boatyard.kube.plugins.module_utils._store.pruning import prune
from ansible_collections.boatyard.kube.plugins.module_utils._store.retention import Policy
from ansible_collections.boatyard.kube.plugins.module_utils._store.store import Store
from ansible_collections.boatyard.kube.plugins.modules.image_export_reconcile import ARGUMENT_SPEC

from tests import lab, stats
from tests.integration.images.support import s3
from tests.integration.images.support.content import image
from tests.integration.images.support.registry import PASSWORD, USERNAME
from tests.leaks import assert_hidden

ROLES = Path(__file__).resolve().parents[3] / "roles"
API = "/apis/raczylo.com/v1"


class Tenant:
    def __init__(self, cluster, namespace, registries, root):
        self.cluster, self.namespace, self.root = cluster, namespace, root
        self.objects = f"{API}/namespaces/{namespace}/clusterimageexports"
        self.options = {
            "destinations": [{"base_path": f"{root}/{{namespace}}"}],
            "namespaces": [namespace],
            "registries": registries,
            "kubeconfig": cluster.kubeconfig(),
        }
        self.store = Store(open_backend(f"{root}/{namespace}", None))

    def ask(self, name, /, **spec):
        spec = {"name": "nightly", "basePath": f"{self.root}/{self.namespace}", "storage": {"target": "FILE"}, **spec}
        kind = {"apiVersion": "raczylo.com/v1", "kind": "ClusterImageExport"}
        self.cluster.create(API, self.namespace, "clusterimageexports", name, spec=spec, **kind)

    def reconcile(self, check_mode=False, **options):
        params = ArgumentSpecValidator(ARGUMENT_SPEC).validate({**self.options, **options}).validated_parameters
        result = Reconciler(params, check_mode, print).run()
        return [(row["object"].partition("/")[2], row["outcome"]) for row in result["objects"]]

    def statuses(self):
        items = self.cluster.request("GET", self.objects).json()["items"]
        return {item["metadata"]["name"]: item.get("status") for item in items}

    def set_status(self, name, **status):
        self.cluster.change("PATCH", f"{self.objects}/{name}/status", {"status": status})

    def kubectl(self, *argv):
        (self.root / "kubeconfig").write_text(json.dumps(self.cluster.kubeconfig()))
        command = [lab.tool("kubectl"), "--kubeconfig", self.root / "kubeconfig", "--cache-dir", self.root / "cache"]
        return subprocess.run([*command, *argv], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def tenant(cluster, namespace, registry, htpasswd_registry, tmp_path):
    tenant = Tenant(cluster, namespace, [registry.entry(), htpasswd_registry.entry()], tmp_path)
    cluster.pod(namespace, "web", registry.push(f"{namespace}/web:v1", image("web")))
    tenant.reconcile()
    return tenant


def test_the_playbook_installs_the_crd_and_runs_an_object_with_the_shipped_rights(tenant, cluster, tmp_path):
    tenant.kubectl("delete", "crd", "clusterimageexports.raczylo.com")
    for path in (
        "export_images/files/rbac/account.yml",
        "export_images/files/rbac/cluster.yml",
        "reconcile_exports/files/rbac.yml",
    ):
        tenant.kubectl("apply", "-f", ROLES / path)
    token = tenant.kubectl("-n", "image-export", "create", "token", "image-export").strip()
    variables = {f"reconcile_exports_{name}": value for name, value in tenant.options.items()}
    (tmp_path / "variables.json").write_text(
        json.dumps({**variables, "reconcile_exports_kubeconfig": cluster.kubeconfig(token)})
    )

    def play(*arguments):
        command = [
            "ansible-playbook",
            "boatyard.kube.reconcile_exports",
            "-e",
            f"@{tmp_path}/variables.json",
            *arguments,
        ]
        done = subprocess.run(command, input="", capture_output=True, text=True, env=os.environ | stats.SHOWN)
        assert done.returncode == 0, done.stdout
        assert_hidden(done.stdout, token)
        return done.stdout

    try:
        assert "changed=1" in play("--check")
        assert "changed=1" in play()
        tenant.ask("first")
        output = play("-vvv")
        assert "first  COMPLETED" in output
        (result,) = stats.published(output)["reconcile_exports"]
        assert (result["object"], result["outcome"]) == (f"{tenant.namespace}/first", "COMPLETED")
        assert "changed=0" in play()
    finally:
        tenant.kubectl("delete", "clusterrolebinding", "image-export", "image-export-reconcile")
    header, row = (
        line.split() for line in tenant.kubectl("-n", tenant.namespace, "get", "clusterimageexports").splitlines()
    )
    assert header == ["NAME", "BASEPATH", "STORAGE", "PROGRESS", "IMAGES", "TOTAL", "AGE"]
    assert row[:6] == ["first", f"{tmp_path}/{tenant.namespace}", "FILE", "COMPLETED", "1", "1"]


def test_an_object_is_pending_then_running_and_one_left_running_is_resumed(tenant, cluster):
    tenant.ask("left")
    tenant.set_status("left", progress="RUNNING")
    tenant.ask("new")
    assert tenant.reconcile(check_mode=True) == [("left", "COMPLETED"), ("new", "COMPLETED")]
    assert (tenant.statuses()["new"], tenant.store.export_ids()) == (None, [])
    version = cluster.request("GET", tenant.objects).json()["metadata"]["resourceVersion"]

    tenant.reconcile()

    events = cluster.request("GET", f"{tenant.objects}?watch=1&timeoutSeconds=1&resourceVersion={version}").data
    seen = [
        (o["metadata"]["name"], o["status"]["progress"]) for o in (json.loads(e)["object"] for e in events.splitlines())
    ]
    assert list(dict.fromkeys(progress for name, progress in seen if name == "new")) == [
        "PENDING",
        "RUNNING",
        "COMPLETED",
    ]
    assert [tenant.statuses()["left"]["exportId"]] == tenant.store.export_ids()


def test_a_refused_object_fails_alone_and_runs_again_when_edited(tenant, cluster, tmp_path):
    tenant.ask("far", basePath=str(tmp_path / "elsewhere"))
    tenant.ask("good")
    tenant.ask("nosy", namespaces=["kube-system"])
    with pytest.raises(Failure, match=r"(?s)far  FAILED.*not a destination.*nosy  FAILED.*does not let"):
        tenant.reconcile()
    progress = {name: status["progress"] for name, status in tenant.statuses().items()}
    assert progress == {"far": "FAILED", "good": "COMPLETED", "nosy": "FAILED"}
    assert (tenant.reconcile(), (tmp_path / "elsewhere").exists()) == ([], False)
    cluster.change("PATCH", f"{tenant.objects}/nosy", {"spec": {"namespaces": None}})
    assert tenant.reconcile() == [("nosy", "COMPLETED")]


def test_an_unexpected_error_fails_one_object_without_its_text(tenant, monkeypatch):
    def export_images(request, *arguments, **options):
        if request.name.endswith("/odd"):
            raise ValueError("hunter2")
        return real(request, *arguments, **options)

    real = reconcile.export_images
    monkeypatch.setattr(reconcile, "export_images", export_images)
    tenant.ask("a", name="odd")
    tenant.ask("b")
    with pytest.raises(Failure, match="unexpected ValueError"):
        tenant.reconcile()
    assert [status["progress"] for status in tenant.statuses().values()] == ["FAILED", "COMPLETED"]
    assert_hidden(str(tenant.statuses()), "hunter2")


def test_the_export_of_a_failed_try_goes_when_the_object_runs_again(tenant, cluster, registry):
    tenant.ask("a", additionalImages=[f"{registry.host}/no/such:image"])
    with pytest.raises(Failure, match="no/such"):
        tenant.reconcile()
    cluster.change("PATCH", f"{tenant.objects}/a", {"spec": {"additionalImages": None}})
    tenant.reconcile()
    assert tenant.store.export_ids() == [tenant.statuses()["a"]["exportId"]]


def test_a_failed_object_stays_while_it_has_the_only_copy_of_an_image(tenant, cluster, registry):
    spec = {"additionalImages": [f"{registry.host}/no/such:image"], "retention": {"maxFailed": 1}}
    untrusted = [{"host": registry.host}]
    for name, options in (("saved", {}), ("outage", {"registries": untrusted})):
        tenant.ask(name, **spec)
        with pytest.raises(Failure, match=f"{name}  FAILED"):
            tenant.reconcile(**options)
    assert {name: status["completedImages"] for name, status in tenant.statuses().items()} == {"saved": 1, "outage": 0}
    assert tenant.reconcile() == []
    assert tenant.statuses()["saved"]["exportId"] in tenant.store.export_ids()


def test_only_the_secrets_of_its_own_namespace_serve_an_object(tenant, cluster, registry, htpasswd_registry):
    other = f"{tenant.namespace}-other"
    cluster.change("POST", "/api/v1/namespaces", {"metadata": {"name": other}})
    registry.push(f"{other}/private:v1", image("private"))
    cluster.pull_secret(other, "login", htpasswd_registry.host, USERNAME, PASSWORD)
    cluster.pod(other, "private", f"{htpasswd_registry.host}/{other}/private:v1", imagePullSecrets=[{"name": "login"}])
    reach = {tenant.namespace: [other]}
    tenant.ask("borrowed", imagePullSecrets=[{"name": "login"}])
    with pytest.raises(Failure, match="private:v1"):
        tenant.reconcile(reach=reach)
    assert {"completedImages": 1, "totalImages": 2}.items() <= tenant.statuses()["borrowed"].items()

    cluster.pull_secret(tenant.namespace, "login", htpasswd_registry.host, USERNAME, PASSWORD)
    tenant.ask("own", imagePullSecrets=[{"name": "login"}])
    assert tenant.reconcile(reach=reach) == [("own", "COMPLETED")]


def test_retention_removes_objects_with_their_data_in_s3(tenant, cluster, registry, bucket):
    keys = {"AWS_ACCESS_KEY_ID": s3.ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": s3.SECRET_KEY}
    cluster.create("/api/v1", tenant.namespace, "secrets", "keys", stringData=keys)
    place = {"bucket": bucket.name, "endpoint": bucket.server.endpoint}
    tenant.options["destinations"] = [{"base_path": "/t", **place}]
    storage = {"target": "S3", "s3": {**place, "region": "us-east-1", "secretName": "keys"}}
    versions = {name: image(name) for name in ("a", "b", "c")}
    for name, content in versions.items():
        extra = [registry.push(f"{tenant.namespace}/extra:{name}", content)]
        tenant.ask(name, basePath="/t", storage=storage, additionalImages=extra, retention={"maxSuccessful": 2})
        predicted, outcomes = tenant.reconcile(check_mode=True), tenant.reconcile()
        assert predicted == outcomes
    assert outcomes == [("c", "COMPLETED"), ("a", "removed")]
    assert sorted(tenant.statuses()) == ["b", "c"]
    kept = {name for name, content in versions.items() if bucket.keys(f"t/blobs/{content.digest.replace(':', '/')}")}
    assert (kept, len(bucket.keys("t/exports/"))) == ({"b", "c"}, 2)


def test_a_ttl_spares_the_newest_good_object_and_an_export_that_another_shares(tenant):
    for name in ("a", "b"):
        tenant.ask(name, ttlDaysAfterFinished=1)
    tenant.reconcile()
    tenant.set_status("a", completedAt="2020-01-01T00:00:00Z")
    tenant.set_status("b", completedAt="2020-01-02T00:00:00Z")
    assert tenant.reconcile(check_mode=True) == tenant.reconcile() == [("a", "removed")]
    assert tenant.store.export_ids() == [tenant.statuses()["b"]["exportId"]]
    assert tenant.reconcile(remove_newest_good=True) == [("b", "removed")]
    assert (tenant.statuses(), tenant.store.export_ids(), tenant.store.blob_sizes()) == ({}, [], {})


def test_no_prune_takes_a_live_objects_export(tenant, cluster):
    tenant.ask("a", name="one")
    tenant.ask("b", name="two")
    tenant.reconcile()
    everything = Policy(max_successful=0, remove_newest_good=True)
    assert prune(tenant.store, everything, False).removed == ()
    deleted = tenant.statuses()["a"]["exportId"]
    cluster.request("DELETE", f"{tenant.objects}/a")
    assert tenant.reconcile() == [("a", "released")]
    assert prune(tenant.store, everything, False).removed == (deleted,)
