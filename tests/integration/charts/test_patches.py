"""The real kubectl patches manifests, and a real API server takes them."""

import base64
import glob
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._addons import addon_record, addons, patches
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, paths
from ansible_collections.boatyard.kube.plugins.module_utils._components.addons import to_inspect
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.apply import MODE_LABEL, Objects
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import runtime_classes

from tests import lab
from tests.integration.charts.support import ControlPlane
from tests.leaks import assert_hidden

DEFAULT = "storageclass.kubernetes.io/is-default-class"
UPSTREAM = """
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: example.org/local}
- {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: me, old: hunter2, pin: hunter2}}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: "a.b", annotations: {switch: "on"}}
  data: {a: "012", b: "no", c: "1e3", d: "}\\n{", e: "\\U0001F600\\u2028 ", f: "", g: "null", h: "2024-01-02"}
"""
COREDNS = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
CONFIG = "/api/v1/namespaces/default/configmaps/a.b"
CONTAINER = {
    "name": "coredns",
    "image": "example.org/dns:1",
    "ports": [{"containerPort": 53, "hostPort": 53}],
    "livenessProbe": None,
}
PATCHES = [
    {"target": {"kind": "StorageClass"}, "patch": {"metadata": {"annotations": {DEFAULT: "true"}}}},
    {"target": {"kind": "Deployment"}, "patch": {"spec": {"template": {"spec": {"containers": [CONTAINER]}}}}},
    {"target": {"kind": "Deployment"}, "patch": [{"op": "replace", "path": "/spec/replicas", "value": 3}]},
    {"target": {"kind": "Secret"}, "patch": {"stringData": {"password": "swordfish", "old": None}}},
    {"target": {"kind": "Secret"}, "patch": [{"op": "replace", "path": "/stringData/pin", "value": "swordfish"}]},
    {
        "target": {"name": "a.b"},
        "patch": {"metadata": {"annotations": {"switch": None, "a/b": None}}, "data": {"i": "y"}},
    },
    {"target": {"name": "a.b"}, "patch": [{"op": "add", "path": "/data/j", "value": "off"}]},
    {"target": {"kind": "PodDisruptionBudget"}, "patch": {"$patch": "delete"}},
]


@pytest.fixture
def cluster(access, helm_home, monkeypatch):
    monkeypatch.setattr(paths, "COMMANDS", str(lab.tool("kubectl").parent))
    found = ControlPlane(access, helm_home, "default")
    found.client.delete(CONFIG)
    found.client.delete(f"/api/v1/namespaces/kube-system/configmaps/{addon_record.NAME}")
    return found


def given(*entries, **more):
    return {"addons_manifests": {"upstream": UPSTREAM}, "addons_patches": list(entries), "addons_timeout": 0, **more}


def drift(cluster, variables):
    return addons.drift(to_inspect(cluster.context({}, **variables)), Objects(cluster.client))


def state(cluster):
    return {
        "coredns": cluster.client.get(COREDNS)["spec"],
        "class": cluster.client.get("/apis/storage.k8s.io/v1/storageclasses/local")["metadata"]["annotations"],
        "login": {key: base64.b64decode(text).decode() for key, text in cluster.data("login", "secrets").items()},
        "config": cluster.data("a.b"),
        "switch": cluster.client.get(CONFIG)["metadata"]["annotations"].get("switch"),
    }


def test_patches_are_previewed_applied_kept_and_undone(cluster):
    dns = {
        "addons_coredns_enabled": True,
        "addons_coredns_cluster_ip": "10.0.0.10",
        "kube_service_cidrs": "10.0.0.0/24",
    }
    plain, patched = given(**dns), given(*PATCHES, **dns)
    cluster.run({}, **plain)
    before = state(cluster)
    assert drift(cluster, patched) == [
        "StorageClass local differs",
        "Secret default/login differs",
        "ConfigMap default/a.b differs",
        "Deployment kube-system/coredns differs",
        "PodDisruptionBudget kube-system/coredns has left the inventory",
    ]
    preview = cluster.run({}, check_mode=True, **patched)
    assert state(cluster) == before
    done = cluster.run({}, **patched)
    assert (done.actions, done.result["diff"]) == (preview.actions, preview.result["diff"])
    assert_hidden(done.text, "hunter2", "swordfish")

    after = state(cluster)
    (container,) = after["coredns"]["template"]["spec"]["containers"]
    assert (after["coredns"]["replicas"], container["image"]) == (3, "example.org/dns:1")
    assert ("livenessProbe" in container, "readinessProbe" in container) == (False, True)
    assert {port["name"]: port.get("hostPort") for port in container["ports"]} == {
        "dns": None,
        "dns-tcp": 53,
        "metrics": None,
    }
    assert (after["class"][DEFAULT], after["switch"]) == ("true", None)
    assert after["login"] == {"user": "me", "password": "swordfish", "pin": "swordfish"}
    assert after["config"] == {**before["config"], "i": "y", "j": "off"}
    assert (cluster.run({}, **patched).actions, drift(cluster, patched)) == ([], [])

    assert "PodDisruptionBudget kube-system/coredns is missing" in drift(cluster, plain)
    cluster.run({}, **plain)
    assert state(cluster) == before


def test_nulls_delete_labels_and_ports_need_no_protocol(cluster):
    def service(metadata, *ports):
        return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", **metadata}, "spec": {"ports": ports}}

    tcp, udp = {"protocol": "TCP"}, {"protocol": "UDP"}
    marks = {"labels": {"a": "1", "b": None}, "annotations": {"a": "1"}}
    upstream = service(marks, {"port": 1, **tcp}, {"port": 1, **udp}, {"port": 2}, {"port": 3})
    changes = [{"port": 1, "name": "one"}, {"port": 2, "name": "two", **tcp}, {"port": 3, "$patch": "delete"}]
    patch = service({"labels": {"a": None}, "annotations": None}, *changes)
    planned = to_inspect(cluster.context({}, **given(patch, addons_manifests={"a": upstream})))
    (found,) = patches.patched(planned.objects, planned.patches, planned.kubectl).values()
    assert found["metadata"] == {"name": "a", "namespace": "default", "labels": {"b": ""}}
    assert sorted(found["spec"]["ports"], key=lambda port: (port["port"], port["protocol"])) == [
        {"port": 1, "name": "one", **tcp},
        {"port": 1, **udp},
        {"port": 2, "name": "two", **tcp},
    ]


@pytest.mark.parametrize(
    ("kind", "operation", "cause"),
    [
        ("ConfigMap", {"op": "remove", "path": "/data/absent"}, "/data/absent"),
        ("ConfigMap", {"op": "replace", "path": "/metadata", "value": {"name": "b"}}, "cannot change an object's"),
        ("ConfigMap", {"op": "add", "path": "/data/a", "value": 1}, "the value of a is not text"),
        ("Secret", {"op": "test", "path": "/stringData/pin", "value": "swordfish"}, "may quote a Secret"),
    ],
)
def test_a_patch_that_fails_is_named_and_nothing_is_applied(cluster, kind, operation, cause):
    failed = cluster.attempt({}, **given({"target": {"kind": kind}, "patch": [operation]}, PATCHES[3]))
    assert failed.error.startswith("addons_patches: item 1: ")
    assert cause in failed.error
    assert_hidden(failed.text, "hunter2", "swordfish")
    assert (cluster.client.get(CONFIG), glob.glob("/dev/shm/boatyard-patches-*")) == (None, [])


def test_a_patch_that_ensure_exists_keeps_out_is_named(cluster):
    label = {"target": {"name": "a.b"}, "patch": {"metadata": {"labels": {MODE_LABEL: "EnsureExists"}}}}
    cluster.run({}, **given(label))
    assert cluster.run({}, **given(label)).warnings == []
    (warning,) = cluster.run({}, **given(label, PATCHES[5])).warnings
    assert warning.startswith("ConfigMap default/a.b differs from its patched manifest")


@pytest.mark.parametrize(("has_kubectl", "shown"), [(True, DEFAULT), (False, "shown once the host has kubectl")])
def test_check_mode_before_there_is_a_cluster_shows_nothing_unpatched(
    cluster, tmp_path, monkeypatch, has_kubectl, shown
):
    planned = codec.loads(addons.Addons, cluster.spec({}, **given(PATCHES[0])))
    absent = replace(cluster.access, cert_file=str(tmp_path / "absent"))
    if not has_kubectl:
        monkeypatch.setattr(paths, "COMMANDS", str(tmp_path))
    spec = codec.dumps(replace(planned, administrator=absent, manager=absent))
    diffs = addons.run(ModuleCall({"spec": spec}, True, True, print))["diff"]
    assert shown in next(diff["after"] for diff in diffs if diff["after_header"] == "StorageClass local")


def test_an_addon_replaces_the_runtime_class_of_a_handler_and_gives_it_back(cluster):
    path, labels = "/apis/node.k8s.io/v1/runtimeclasses/crun", runtime_classes.node_labels(["crun"])
    cluster.client.call("POST", "/api/v1/nodes", body={"metadata": {"name": "with-crun", "labels": labels}})
    own = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "crun"}, "handler": "other"}

    def handler_after(manifests):
        changes, api = Changes(check_mode=False), Objects(cluster.client)
        runtime_classes.converge(cluster.client, {}, changes, lambda _: None)
        planned = to_inspect(cluster.context({}, addons_manifests=manifests, addons_timeout=0))
        addons.reconcile(replace(planned, await_deployments=False), api, api, changes, lambda _: None)
        return cluster.client.get(path)["handler"]

    try:
        assert [handler_after(given) for given in ({}, {"own": own}, {"own": own}, {})] == [
            "crun",
            "other",
            "other",
            "crun",
        ]
    finally:
        cluster.client.delete("/api/v1/nodes/with-crun")
        cluster.client.delete(path)
