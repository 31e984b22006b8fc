"""What the controller makes of `addons_patches`. The integration tests have kubectl apply them."""

import json

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import addons

from tests.leaks import assert_hidden

MANIFESTS = """
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local-path}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: a, labels: {tier: front, app: web}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: b, labels: {tier: back}}}
- {apiVersion: v1, kind: Secret, metadata: {name: web-login, annotations: {by: me}}, stringData: {a: hunter2}}
"""
CLASS = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "local-path"}}
RETAIN = {"reclaimPolicy": "Retain"}
LOGIN = {"kind": "Secret"}


def context(inventory, patches, **variables):
    return inventory.add("cp", {"addons_manifests": {"x": MANIFESTS}, "addons_patches": patches, **variables})


def planned(inventory, patches, **variables):
    return json.loads(plan.STEPS["addons"](context(inventory, patches, **variables))["spec"])


def refusals(inventory, patches, **variables):
    problems = Problems()
    addons.DEFINITION.check(context(inventory, patches, **variables), problems)
    return problems.found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_gives_the_same_patch(inventory, tmp_path, encoding):
    whole, target, file = {**CLASS, **RETAIN}, {"kind": "StorageClass"}, tmp_path / "retain.yaml"
    file.write_bytes(("---\n" + yaml.safe_dump(whole) + "---\n").replace("\n", "\r\n").encode(encoding))
    renamed = {**whole, "metadata": {"name": "not-important", "namespace": "any"}}
    entries = [whole, yaml.safe_dump(whole), str(file), str(tmp_path), {"path": str(file)}, {"patch": whole}]
    entries += [{"target": target, "patch": body} for body in (RETAIN, "reclaimPolicy: Retain", str(file), renamed)]
    for entry in entries:
        for given in (entry, [None, [entry]], json.dumps([entry]), "---\n" + yaml.safe_dump([entry])):
            (patch,) = planned(inventory, given)["patches"]
            assert (patch["target"], patch["body"]) == (["storage.k8s.io", "StorageClass", "", "local-path"], whole)


@pytest.mark.parametrize(
    ("target", "matched"),
    [
        ({"name": "web"}, "a/web b/web"),
        ({"name": "web.*", "namespace": "b|default"}, "b/web default/web-login"),
        ({"group": "storage.k8s.io", "version": "v1", "name": None}, "/local-path"),
        ({"labelSelector": "tier in (front, back), app != web"}, "b/web"),
        ({"labelSelector": "tier,!app"}, "b/web"),
        ({"labelSelector": "tier==front"}, "a/web"),
        ({"kind": "ConfigMap", "labelSelector": "tier notin (back)"}, "a/web"),
        ({"annotationSelector": "by=me"}, "default/web-login"),
    ],
)
def test_a_target_selects_as_in_kustomize(inventory, target, matched):
    found = planned(inventory, [{"target": target, "patch": {"a": 1}}], addons_coredns_enabled=False)
    assert ["/".join(patch["target"][2:]) for patch in found["patches"]] == matched.split()


def test_a_deleted_object_leaves_with_its_patches(inventory):
    found = planned(inventory, [{**CLASS, **RETAIN}, {**CLASS, "$patch": "delete"}])
    assert (found["patches"], [item for item in found["objects"] if item["kind"] == "StorageClass"]) == ([], [])


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({**CLASS, "metadata": {"name": "localpath"}}, "the nearest: StorageClass local-path (storage.k8s.io/v1), "),
        ({**CLASS, "apiVersion": "v1"}, "matches StorageClass local-path (v1); the nearest: StorageClass local-path"),
        ({"target": {"kind": "deployment"}, "patch": RETAIN}, "the nearest: Deployment kube-system/coredns"),
        ({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}}, "a/web, ConfigMap b/web; give"),
        (RETAIN, "it names no object"),
        ("", "holds no patch"),
        ("# nothing\n# here", "holds no patch"),
        (7, "it is not a patch"),
        ("/nonexistent/a.yml", "cannot be read"),
        ("https://example.org/a.yml", "URLs are not fetched"),
        ({"kind": "Kustomization", "patches": []}, "it is a kustomization"),
        ({"target": LOGIN}, "give either patch or path"),
        ({"target": LOGIN, "patch": None}, "it is not a patch"),
        ({"target": LOGIN, "patch": {}}, "it is not a patch"),
        ({"targets": LOGIN, "patch": RETAIN}, "did you mean target?"),
        ({"target": {}, "patch": RETAIN}, "target: it must be a mapping"),
        ({"target": {"names": "a"}, "patch": RETAIN}, "did you mean name?"),
        ({"target": {"name": 7}, "patch": RETAIN}, "name must be text"),
        ({"target": {"name": "*"}, "patch": RETAIN}, "not a regular expression"),
        ({"target": {"labelSelector": "a: b"}, "patch": RETAIN}, "not a selector"),
        ("- {op: remove, path: /a}", "needs a target"),
        ({"op": "remove", "path": "/a"}, "needs a target and a list"),
        ({"target": LOGIN, "patch": [{"op": "set", "value": "hunter2"}]}, "operation 1: it must be a mapping whose op"),
        ({"target": LOGIN, "patch": [{"op": "add", "path": "/a"}]}, "value is missing"),
        ({"target": LOGIN, "patch": [{"op": "remove", "path": "a.b"}]}, "must be a JSON pointer"),
        ({"target": LOGIN, "patch": [{"op": "add", "path": "/metadata/name", "value": "b"}]}, "cannot change"),
        ({"target": LOGIN, "patch": [{"op": "move", "from": "/kind", "path": "/a"}]}, "cannot change"),
        ({"target": LOGIN, "patch": {"stringData": {"a": ["hunter2"]}}}, "the value of a is not text"),
        ({"target": LOGIN, "patch": "stringData: {a: hunter2"}, "neither YAML nor JSON"),
        ({"target": {"name": "kube-dns"}, "patch": {"spec": {"clusterIP": None}}}, "addons_coredns_cluster_ip"),
        ({"target": {"name": "coredns"}, "patch": [{"op": "remove", "path": "/data/Corefile"}]}, "coredns_corefile"),
    ],
)
def test_preflight_refuses_a_bad_patch(inventory, entry, cause):
    (problem,) = refusals(inventory, [entry])
    assert problem.startswith("addons_patches: item 1: ")
    assert cause in problem
    assert_hidden(problem, "hunter2")


def test_a_file_that_names_itself_is_refused(inventory, tmp_path):
    (tmp_path / "a.yml").write_text(f"- {tmp_path}/a.yml\n")
    assert "nested too deeply" in refusals(inventory, [str(tmp_path)])[0]


def test_only_a_cluster_with_charts_is_told_of_values(inventory):
    patches = [{"target": {"name": "shop"}, "patch": RETAIN}]
    charts = {"shop": {"chart": "oci://registry.example.org/shop"}}
    assert "use its chart's values" in refusals(inventory, patches, addons_charts=charts)[0]
    assert "values" not in refusals(inventory, patches)[0]


def test_an_addon_that_cannot_be_read_is_not_blamed_on_its_patches(inventory):
    (problem,) = refusals(inventory, [{**CLASS, **RETAIN}], addons_manifests={"x": "/nonexistent/a.yml"})
    assert problem.startswith("addons_manifests: x")


def test_control_planes_can_compare_their_patches_without_showing_them(inventory):
    same, again, other = (
        addons.shared(
            context(inventory, [{"target": LOGIN, "patch": {"stringData": {"a": word}}}]).settings.addons, b"k"
        )
        for word in ("hunter2", "hunter2", "other")
    )
    assert same == again != other
    assert_hidden(str(same), "hunter2")
