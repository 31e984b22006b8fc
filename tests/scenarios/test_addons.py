"""Addons on a real cluster. Each test goes on from the one before."""

import base64
import json
import re
from pathlib import Path

import pytest
import yaml

from tests.leaks import assert_hidden

from . import saved_clusters
from .cluster import eventually, get, journals, kubectl
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended

MODE = "addonmanager.kubernetes.io/mode"
PASSWORDS = ("first-Xq7vTz", "second-Lm4wRb")
# By path, as kubectl remembers the version that was served before.
WIDGETS = "/apis/shop.test/v2/namespaces/shop/widgets"
RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)


def made(version, kind, name, namespace="shop", labels=None, **body):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}


def crd(*fields, served=("v1",)):
    spec = {"type": "object", "properties": {name: {"type": "string"} for name in fields}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    versions = [{"name": v, "served": v in served, "storage": v == served[0], "schema": schema} for v in ("v1", "v2")]
    names = {"kind": "Widget", "plural": "widgets"}
    definition = {"group": "shop.test", "scope": "Namespaced", "names": names, "versions": versions}
    return made("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.shop.test", spec=definition)


NAMESPACE = made("v1", "Namespace", "shop")
READER = made(RBAC, "Role", "reader", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
CLAIM = made(
    "v1",
    "PersistentVolumeClaim",
    "stock",
    spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}},
)
SEED = made("v1", "ConfigMap", "seed", labels={MODE: "EnsureExists"}, data={"a": "given"})
THEIRS = made("v1", "ConfigMap", "theirs", "default", data={"b": "added"})


def apply(*arguments, **variables):
    return play(Path(__file__).with_name("addons.yml"), *arguments, **variables)


def actions(run):
    listed = re.findall(r'=> \{\s*"actions": (\[.*?\])', run.output, re.S)[-1]
    return json.loads(listed)


def names(kind):
    return {item["metadata"]["name"] for item in get(kind, "-n", "shop")["items"]} - {"kube-root-ca.crt"}


def test_objects_in_any_order_and_form_are_predicted_applied_and_left_alone(tmp_path):
    kubectl("create", "configmap", "theirs", "--from-literal=a=own")
    documents = [
        made("shop.test/v1", "Widget", "one", spec={"size": "s"}),
        made("v1", "Secret", "login", stringData={"password": PASSWORDS[0], "old": "x"}),
        made("v1", "ConfigMap", "settings", data={"template": "{{ kept }}"}),
    ]
    (tmp_path / "a.yaml").write_text(yaml.safe_dump_all(documents), encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "b.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [CLAIM, SEED]}))
    addons = {"a": str(tmp_path), "b": yaml.safe_dump_all([crd("size"), THEIRS]), "c": NAMESPACE}
    variables = {"addons_manifests": addons, "addons_bootstrap": {"rights": READER}}

    predicted = apply("--check", "--diff", "-vvv", **variables)
    assert "shop" not in kubectl("get", "namespaces,crds")
    done = apply("--diff", "-vvv", **variables)
    assert actions(predicted) == actions(done)
    assert actions(done)[2] == "create Role shop/reader"
    assert get("widgets", "one", "-n", "shop")["spec"] == {"size": "s"}
    assert get("configmap", "settings", "-n", "shop")["data"] == {"template": "{{ kept }}"}
    assert get("configmap", "theirs")["data"] == {"a": "own", "b": "added"}
    assert_hidden(predicted.output + done.output, *PASSWORDS)
    assert apply(**variables).changed == {}


def test_edits_moves_and_a_new_version_of_a_crd():
    for name in ("settings", "seed"):
        kubectl("patch", "configmap", name, "-n", "shop", "-p", '{"data": {"a": "edited"}}')
    uid = get("widgets", "one", "-n", "shop")["metadata"]["uid"]
    objects = [
        made("shop.test/v2", "Widget", "one", spec={"size": "s", "colour": "red"}),
        made("v1", "Secret", "login", stringData={"password": PASSWORDS[1]}),
        made("v1", "ConfigMap", "settings", data={"a": "given"}),
        *(crd("size", "colour", served=("v2",)), NAMESPACE, READER, CLAIM, SEED, THEIRS),
    ]
    predicted, done = (apply(*mode, "--diff", "-vvv", addons_manifests={"z": objects}) for mode in (["--check"], []))
    assert actions(predicted) == actions(done)
    assert {action.split()[0] for action in actions(done)} == {"update"}
    widget = json.loads(kubectl("get", "--raw", f"{WIDGETS}/one"))
    assert (widget["metadata"]["uid"], widget["spec"]["colour"]) == (uid, "red")
    assert get("configmap", "settings", "-n", "shop")["data"] == {"a": "given"}
    assert get("configmap", "seed", "-n", "shop")["data"] == {"a": "edited"}
    assert get("secret", "login", "-n", "shop")["data"] == {"password": base64.b64encode(b"second-Lm4wRb").decode()}
    assert_hidden(predicted.output + done.output, *PASSWORDS)


def test_what_the_server_refuses_is_reported_at_once_and_nothing_changes():
    objects = [
        made("v1", "ConfigMap", "fine"),
        made("v1", "Service", "portless", spec={}),
        made("v1", "ConfigMop", "typo"),
        made("v1", "Secret", "login", type="kubernetes.io/tls", stringData={"password": PASSWORDS[0]}),
    ]
    run = apply("-vvv", check=False, addons_manifests={"z": objects})
    assert not run.ok
    for cause in ("spec.ports: Required value", "has no kind ConfigMop in v1", "Secret shop/login is refused"):
        assert cause in run.output
    assert names("configmaps") == {"settings", "seed"}
    assert_hidden(run.output + journals(["cp1"]), *PASSWORDS)


def test_preflight_refuses_doubles_and_files_that_are_missing():
    run = bootstrap(check=False, addons_manifests={"a": SEED, "b": [SEED, "/nonexistent/addon.yml"]})
    assert (run.ok, run.changed) == (False, {})
    assert "ConfigMap shop/seed is given twice" in run.output
    assert "/nonexistent/addon.yml: it cannot be read" in run.output


def test_pruning_spares_data_and_others_objects_and_knows_those_of_a_run_that_failed():
    objects = [made("v1", "ConfigMap", "orphan"), made("absent.test/v1", "Gadget", "never")]
    failed = apply(check=False, addons_manifests={"z": objects}, addons_timeout=0)
    assert "the cluster has no kind Gadget" in failed.output
    assert names("configmaps") == {"settings", "seed", "orphan"}

    predicted, done = apply("--check", "-v"), apply("-v")
    assert actions(predicted) == actions(done)
    assert (names("configmaps"), names("secrets,roles"), names("pvc")) == ({"seed"}, set(), {"stock"})
    assert json.loads(kubectl("get", "--raw", WIDGETS))["items"] == []
    assert get("configmap", "theirs")["data"]["a"] == "own"
    assert "Namespace shop has left the addons, and stays" in done.output


def test_data_is_pruned_on_request():
    assert apply(addons_prune_data=True).changed
    eventually(lambda: "shop" not in kubectl("get", "namespaces,crds"))
    assert "shop" not in get("configmap", "boatyard-addons", "-n", "kube-system")["data"]["record.json"]
