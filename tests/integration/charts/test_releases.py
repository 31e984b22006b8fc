"""Installing, changing and uninstalling releases."""

import base64
import json
import subprocess
from pathlib import Path

import pytest

from tests import charts
from tests.leaks import assert_hidden

PASSWORD = 'Xq7v"Tz, {{ x }}\\n: é'


def config_map(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def crd(group, *fields):
    spec = {"type": "object", "properties": {name: {"type": "string"} for name in fields}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return {**head, "metadata": {"name": f"widgets.{group}"}, "spec": definition}


def test_a_chart_that_generates_a_key_makes_one_revision(cluster, shop):
    awkward = {"limits": {"cpu": None}, "large": 2**63 + 1, "ratio": 1.0, "empty": {}, "texts": ["no", "007", "\u2028"]}
    wanted = shop(password=PASSWORD, **awkward)
    predicted = cluster.run(wanted, check_mode=True)
    assert (cluster.history(), cluster.client.get(f"/api/v1/namespaces/{cluster.namespace}")) == ([], None)

    done = cluster.run(wanted)
    assert done.actions == predicted.actions
    assert f"install Helm release {cluster.namespace}/shop, from the chart shop 1.0.0" in done.actions
    secret = cluster.data(resource="secrets")
    assert base64.b64decode(secret["password"]).decode() == PASSWORD

    assert [cluster.run(wanted, check_mode).result["changed"] for check_mode in (True, False)] == [False, False]
    assert (cluster.history(), cluster.data(resource="secrets")) == (["deployed"], secret)
    assert_hidden(predicted.text + done.text, PASSWORD)


def test_check_mode_names_the_values_and_objects_that_would_change(cluster, shop):
    cluster.run(shop(password="first-Lm4wRb", objects=[config_map("old")]))
    wanted, place = shop(password=PASSWORD, greeting="ahoy", objects=[config_map("new")]), cluster.namespace

    predicted = cluster.run(wanted, check_mode=True)
    assert (
        predicted.actions[0] == f"upgrade Helm release {place}/shop: its values differ in greeting, objects, password"
    )
    expected = {f"{verb} ConfigMap {place}/{name}" for verb, name in (("create", "new"), ("delete", "old"))}
    assert expected < {action.partition(",")[0] for action in predicted.actions}
    assert (cluster.history(), cluster.data()["greeting"]) == (["deployed"], "hello")

    done = cluster.run(wanted)
    assert done.actions == predicted.actions
    assert (cluster.data()["greeting"], cluster.data("old"), cluster.data("new")) == ("ahoy", None, {})
    assert_hidden(predicted.text + done.text, PASSWORD, "first-Lm4wRb")


def test_values_are_laid_over_files_and_go_when_they_leave(cluster, shop, tmp_path):
    first, second = tmp_path / "first values.yml", tmp_path / "second.json"
    first.write_text("greeting: first\nlimits: {cpu: 2, memory: 3}\n")
    second.write_text('{"limits": {"cpu": 4}}')
    cluster.run({"shop": {**shop(greeting="own")["shop"], "values_files": [str(first), str(second)]}})
    assert json.loads(cluster.helm("get", "values", "shop", "-o", "json")) == {
        "greeting": "own",
        "limits": {"cpu": 4, "memory": 3},
    }
    cluster.run(shop())
    assert cluster.data()["greeting"] == "hello"


def test_an_edited_chart_is_a_change_and_a_new_package_of_it_is_none(cluster, shop, tmp_path):
    folder = Path(shop()["shop"]["chart"])
    cluster.run(shop())
    (folder / "templates/added.yaml").write_text(json.dumps(config_map("added")))
    assert "its chart has other files" in cluster.run(shop()).actions[0]
    assert cluster.data("added") == {}

    archive = {"shop": {"chart": str(tmp_path / "shop-1.0.0.tgz")}}
    cluster.helm("package", folder, "-d", tmp_path)
    cluster.run(archive)
    (folder / "values.yaml").touch()
    cluster.helm("package", folder, "-d", tmp_path)
    assert not cluster.run(archive).result["changed"]


def test_a_deleted_object_and_an_upgrade_by_hand_are_reported_and_undone(cluster, shop):
    assert cluster.status(shop())["shop"].drift == ["it is not installed"]
    cluster.run(shop())
    found = cluster.status(shop())["shop"]
    assert (found.status, found.version, found.revision, found.problems, found.drift) == (
        "deployed",
        "1.0.0",
        1,
        [],
        [],
    )

    cluster.client.delete(cluster.path("configmaps", "shop"))
    assert f"ConfigMap {cluster.namespace}/shop is gone" in cluster.status(shop())["shop"].problems[0]
    cluster.run(shop())
    assert cluster.data()["greeting"] == "hello"

    cluster.helm("upgrade", "shop", shop()["shop"]["chart"], "--set", "greeting=by-hand")
    cluster.client.patch(cluster.path("configmaps", "shop"), "merge-patch+json", {"data": {"greeting": "edited"}})
    assert cluster.status(shop())["shop"].drift == ["its values differ in greeting"]
    cluster.run(shop())
    assert cluster.data()["greeting"] == "hello"
    assert cluster.status({})["shop"].drift == ["it has left the inventory"]


def test_only_a_release_that_we_installed_is_uninstalled(cluster, shop):
    chart = shop()["shop"]
    names = ("shop", "adopted", "replaced", "theirs")
    cluster.helm("install", "adopted", chart["chart"], "--create-namespace", "--server-side=false")
    cluster.helm("install", "theirs", chart["chart"], "--labels=boatyard.kube/installed=true")
    cluster.run({name: {**chart, "values": {"greeting": "ours"}} for name in names[:3]})
    assert cluster.data("adopted")["greeting"] == "ours"
    cluster.helm("uninstall", "replaced")
    cluster.helm("install", "replaced", chart["chart"])

    predicted = cluster.run({}, check_mode=True)
    assert cluster.history() == ["deployed"]
    done = cluster.run({})
    assert done.actions == predicted.actions
    assert [name for name in names if cluster.data(name)] == list(names[1:])
    assert cluster.history() == []
    assert ["someone else installed it" in warning for warning in done.warnings] == [True, True]
    again = cluster.run({})
    assert (again.result["changed"], again.warnings) == (False, [])


def test_a_release_with_a_claim_stays_until_data_may_be_pruned(cluster, shop):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "stock"}, "spec": spec}
    cluster.run({"shop": {**shop(objects=[claim])["shop"], "wait": False}})
    held = cluster.run({})
    assert not held.result["changed"]
    assert f"PersistentVolumeClaim {cluster.namespace}/stock may hold data" in held.warnings[0]
    # No controller is there to take this finalizer off.
    path = cluster.path("persistentvolumeclaims", "stock")
    cluster.client.patch(path, "merge-patch+json", {"metadata": {"finalizers": None}})
    cluster.run({}, addons_prune_data=True)
    assert (cluster.history(), cluster.client.get(path)) == ([], None)


def test_manifests_come_before_and_after_the_releases_that_they_go_with(cluster, shop):
    group, place = f"{cluster.namespace}.test", cluster.namespace
    wanted = shop(objects=[crd(group, "size")])
    needs = '{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "needed") }}{{ fail "it is too early" }}{{ end }}'
    Path(wanted["shop"]["chart"], "templates/needs.yaml").write_text(needs)

    def manifests(**spec):
        widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "a", "namespace": place}}
        return {"own": [{**widget, "spec": spec}, config_map("needed", namespace=place)]}

    assert "cannot be tried out" in cluster.run(wanted, True, addons_manifests=manifests(size="s")).warnings[0]
    cluster.run(wanted, addons_manifests=manifests(size="s"))
    cluster.run(shop(objects=[crd(group, "size", "colour")]), addons_manifests=manifests(colour="red"))
    assert cluster.client.get(f"/apis/{group}/v1/namespaces/{place}/widgets/a")["spec"] == {"colour": "red"}

    removed = cluster.run({}, addons_prune_data=True).actions
    assert [action.split()[1] for action in removed if "record" not in action] == ["Widget", "Helm", "ConfigMap"]


def test_a_release_takes_over_the_objects_of_a_manifest_only_when_asked(cluster, shop):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": cluster.namespace}}
    cluster.run({}, addons_manifests={"own": [namespace, config_map("shop", namespace=cluster.namespace)]})
    uid = cluster.client.get(cluster.path("configmaps", "shop"))["metadata"]["uid"]
    assert "cannot be imported" in cluster.attempt(shop()).error

    cluster.run({"shop": {**shop()["shop"], "take_ownership": True}}, addons_prune_data=True)
    assert cluster.client.get(cluster.path("configmaps", "shop"))["metadata"]["uid"] == uid
    assert cluster.client.get(f"/api/v1/namespaces/{cluster.namespace}")["status"]["phase"] == "Active"


@pytest.mark.parametrize("check_mode", [True, False])
def test_a_value_that_the_chart_quotes_in_its_refusal_is_hidden(cluster, shop, check_mode):
    refused = cluster.attempt(shop(password=PASSWORD, refuse=True), check_mode)
    assert "the chart refuses" in refused.error
    assert_hidden(refused.error + refused.text, PASSWORD, 'Xq7v\\"Tz')


def test_cilium_gets_the_clusters_values_under_the_users(cluster, tmp_path):
    variables = {
        "kube_network": "cilium",
        "kube_domain": "east.example",
        "proxy_enabled": False,
        "network_cilium_chart": charts.cilium_stand_in(tmp_path),
        "network_cilium_values": {"hubble": {"relay": {"enabled": True}}},
    }
    cluster.run({}, **variables)
    cluster.namespace = "kube-system"
    given = json.loads(cluster.data("cilium-config")["values"])
    assert given["hubble"] == {"relay": {"enabled": True}, "peerService": {"clusterDomain": "east.example"}}
    assert (given["k8sServiceHost"], given["k8sServicePort"], given["kubeProxyReplacement"]) == (
        "192.0.2.1",
        6443,
        True,
    )
    assert not cluster.run({}, **variables).result["changed"]
    cluster.run({})
    assert cluster.history("cilium") == []


def test_a_values_file_means_what_it_means_to_helm_by_hand(cluster, tmp_path):
    scalars = "y N 'y' on yes 1e3 1.5e3 1e-3 -.5 12e4567 0o17 0644 089 0x1F 1_000 1:30 2024-01-02 1.10 1.2.3 ~ no-one"
    file = tmp_path / "values.yaml"
    file.write_text("n: key\nscalars:\n" + "".join(f"  - {scalar}\n" for scalar in scalars.split()))
    chart = charts.shop(tmp_path)
    wanted = {"shop": {"chart": chart, "values_files": [str(file)]}}
    cluster.run(wanted)
    cluster.helm("install", "by-hand", chart, f"--values={file}")
    assert cluster.helm("get", "values", "shop") == cluster.helm("get", "values", "by-hand")
    assert not cluster.run(wanted).result["changed"]


def test_ansible_shows_no_value(cluster, shop, tmp_path):
    task = {"boatyard.kube.internal.addons": {"spec": "{{ lookup('file', 'spec') }}"}}
    (tmp_path / "spec").write_text(cluster.spec(shop(password=PASSWORD)))
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    command = ["ansible-playbook", "--check", "--diff", "-vvv", "play.json"]
    done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert f"create Secret {cluster.namespace}/shop, in Helm release" in done.stdout, done.stdout
    assert_hidden(done.stdout + done.stderr, PASSWORD)
