import json

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import addons

from tests.leaks import assert_hidden

MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"
ROLE = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "a"}}
BOMB = MAP + "x0: &x0 [a, a]\n" + "".join(f"x{n}: &x{n} [{', '.join([f'*x{n - 1}'] * 9)}]\n" for n in range(1, 12))


def planned(inventory, source):
    context = inventory.add("cp", {"addons_manifests": {"x": source}, "addons_coredns_enabled": False})
    return json.loads(plan.STEPS["addons"](context)["spec"])["objects"]


def refusals(inventory, **variables):
    problems = Problems()
    addons.read_objects(inventory.add("cp", variables), problems)
    return problems.found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_gives_the_same_objects(inventory, tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("HOME", str(tmp_path))
    one, two = ({**yaml.safe_load(MAP), "metadata": {"name": name, "namespace": "default"}} for name in "ab")
    text = "---\n" + yaml.safe_dump_all([one, None, two])
    (tmp_path / "both.YML").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (tmp_path / "empty.yaml").write_text("# Helm rendered nothing here.\n")
    (tmp_path / "README.md").write_text("not a manifest")
    typed = {"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": name}} for name in "ab"]}
    listed = {"apiVersion": "v1", "kind": "List", "items": [one, two]}
    forms = [[one, two], "\ufeff" + text, json.dumps([one, two]), typed, listed, [MAP, [two]], str(tmp_path)]
    for source in [*forms, f"{tmp_path}/both.YML\n", "~/both.YML", "~/"]:
        assert planned(inventory, source) == [one, two]


def test_values_are_read_as_kubectl_reads_them(inventory):
    (found,) = planned(inventory, MAP + "data: {9000: 22:22, day: 2024-01-02, sign: =}\nmode: 0644\n")
    assert (found["data"], found["mode"]) == ({"9000": "22:22", "day": "2024-01-02", "sign": "="}, 0o644)


def test_what_the_server_and_its_controllers_write_is_left_out(inventory):
    metadata = {"name": "a", "namespace": "ignored", "uid": "1", "resourceVersion": "2", "labels": None}
    saved = {**ROLE, "metadata": metadata, "aggregationRule": {"a": 1}, "rules": [], "status": {}}
    assert planned(inventory, saved) == [{**ROLE, "aggregationRule": {"a": 1}}]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "holds no object"),
        ("/nonexistent/a.yml", "cannot be read"),
        ("https://example.org/a.yml", "URLs are not fetched"),
        (7, "not a Kubernetes object"),
        (MAP + MAP, "line 6 has a second kind"),
        (MAP + "---\nkind: Pod\n", "document 2: apiVersion is missing"),
        (MAP.replace("name", "generateName"), "metadata.name is missing"),
        (MAP.replace("name: a", "name: ../a"), "metadata.name must be"),
        (MAP + "  labels: {a: 1}\n", "the value of a is not text"),
        (MAP + "  labels: {addonmanager.kubernetes.io/mode: reconcile}\n", "must be Reconcile or EnsureExists"),
        (MAP + "data: {release: 1.30}\n", "data: the value of release is not text; quote it"),
        (MAP + "data: {a: .inf}\n", "JSON cannot hold"),
        (MAP + "data: &a {b: *a}\n", "nested deeper than 100"),
        pytest.param(MAP + "data: " + "[" * 900 + "]" * 900, "nested too deeply", id="deep"),
        pytest.param(MAP + f"data: {{a: {'x' * (2 << 20)}}}\n", "limit of 1.5 MiB", id="large"),
        pytest.param(BOMB, "limit of 1.5 MiB", id="aliases"),
        ("kind: Kustomization\nresources: []\n", "kubectl kustomize"),
        (SECRET + "data: {a: hunter2!}\n", "is not base64"),
        (SECRET + "stringData: {a: [hunter2]}\n", "is not text"),
        (SECRET + "stringData:\n\ta: hunter2\n", "at line 5; indent with spaces"),
        ([MAP, MAP + "  namespace: default\n"], "is given twice"),
        ([ROLE, {**ROLE, "metadata": {"name": "a", "namespace": "b"}}], "is given twice"),
        ({**ROLE, "metadata": {"name": "system:coredns"}}, "is part of CoreDNS"),
        ({**ROLE, "metadata": {"name": "boatyard:routes"}}, "this collection's own"),
    ],
)
def test_a_bad_manifest_is_named_and_not_quoted(inventory, source, cause):
    (problem,) = refusals(inventory, addons_manifests={"x": source})
    assert problem.startswith("addons_manifests: x: ")
    assert cause in problem
    assert_hidden(problem, "hunter2")


def test_a_double_is_found_across_both_variables(inventory):
    (problem,) = refusals(inventory, addons_bootstrap={"x": ROLE}, addons_manifests={"y": ROLE})
    assert problem == "addons_manifests: y: ClusterRole a is given twice, also in addons_bootstrap: x"


def test_control_planes_can_compare_their_addons_without_showing_them(inventory):
    same, again, other = (
        addons.shared(
            inventory.add("cp", {"addons_manifests": {"x": f"{SECRET}stringData: {{a: {word}}}"}}).settings.addons,
            b"key",
        )
        for word in ("hunter2", "hunter2", "other")
    )
    assert same == again != other
    assert_hidden(str(same), "hunter2")
