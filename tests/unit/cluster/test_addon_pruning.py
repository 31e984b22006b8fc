"""Ordering and pruning. A stand-in for the API server lets a run be cut at any request."""

import copy
import itertools
import random

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._addons import addon_record
from ansible_collections.boatyard.kube.plugins.module_utils._addons.addons import Addons, in_order, reconcile
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.apply import MANAGER, MODE_LABEL, Objects
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Refused, Unreachable
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.kinds import Identity, identity

from tests.leaks import assert_hidden

CRDS = "/apis/apiextensions.k8s.io/v1"


class Killed(BaseException):
    pass


class Server:
    def __init__(self):
        self.stored, self.uids, self.writes_left, self.refusals = {}, itertools.count(), -1, {}

    def get(self, path):
        has_widgets = ("CustomResourceDefinition", "widgets.a.test") in self.stored
        kinds = {"/api/v1": ["Namespace", "ConfigMap", "Secret"], CRDS: ["CustomResourceDefinition"]}
        kinds |= {f"/apis/a.test/{version}": ["Widget"] for version in ("v1", "v2") if has_widgets}
        if path in kinds:
            scoped = ("ConfigMap", "Secret", "Widget")
            return {"resources": [{"kind": k, "name": k, "namespaced": k in scoped} for k in kinds[path]]}
        if versions := [root.removeprefix("/apis/") for root in kinds if root.rpartition("/")[0] == path]:
            return {"versions": [{"groupVersion": version} for version in versions]}
        return copy.deepcopy(self.stored.get(tuple(path.split("/")[-2:])))

    def patch(self, path, _, body, query):
        key, namespace = tuple(path.split("/")[-2:]), body["metadata"].get("namespace")
        if self.refusals.get(key):
            raise Unreachable(f"PATCH {path}: {self.refusals[key].pop()}")
        if namespace and ("Namespace", namespace) not in self.stored:
            raise Refused(f"PATCH {path}: no namespace", 404)
        uid = self.stored[key]["metadata"]["uid"] if key in self.stored else next(self.uids)
        metadata = {**body["metadata"], "uid": uid, "managedFields": [{"manager": MANAGER}]}
        after = {**body, "metadata": metadata, "status": {"conditions": [{"type": "Established", "status": "True"}]}}
        if "dryRun" not in query:
            self._write(key, after)
        return after

    def call(self, method, path, body):
        self._write(("configmaps", addon_record.NAME), body)
        return body

    def delete(self, path, body):
        self._write(tuple(path.split("/")[-2:]), None)

    def _write(self, key, value):
        self.stored = {name: found for name, found in {**self.stored, key: value}.items() if found}
        self.writes_left -= 1
        if not self.writes_left:
            raise Killed


def made(kind, name, version="v1", **body):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "a"}, **body}


NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.a.test"},
    "spec": {"group": "a.test", "names": {"kind": "Widget"}},
}
SEED = {
    **made("ConfigMap", "seed"),
    "metadata": {"name": "seed", "namespace": "a", "labels": {MODE_LABEL: "EnsureExists"}},
}


def run(server, objects, bootstrap=(), check_mode=False, **options):
    changes, warnings = Changes(check_mode), []
    addons = Addons(None, None, list(bootstrap), list(objects), **options)
    reconcile(addons, Objects(server), Objects(server), changes, warnings.append)
    return changes.actions, warnings


def keys(objects):
    return {(found["kind"], found["metadata"]["name"]) for found in objects}


@pytest.mark.parametrize("seed", range(60))
def test_after_any_killed_runs_the_cluster_has_what_is_wanted_and_what_must_stay(seed):
    rng, server = random.Random(seed), Server()
    theirs = {("ConfigMap", name): made("ConfigMap", name) for name in ("adopted", "untouched")}
    for name, found in theirs.items():
        server.stored[name] = {**found, "metadata": {**found["metadata"], "uid": name}}
    must_stay = set(theirs)
    for _ in range(8):
        pool = [made("ConfigMap", name, data={"a": rng.choice("xy")}) for name in ("one", "two", "adopted")]
        pool += [made("Widget", name, f"a.test/{rng.choice(['v1', 'v2'])}") for name in ("one", "two")] + [SEED]
        wanted = rng.sample(pool, rng.randint(0, len(pool)))
        wanted += [NAMESPACE, CRD] if wanted else []
        rng.shuffle(wanted)
        cut = rng.randint(0, len(wanted))
        given, before = (wanted[:cut], wanted[cut:]), copy.deepcopy(server.stored)
        predicted, _ = run(server, *given, check_mode=True)
        assert server.stored == before

        server.writes_left = rng.choice([-1, rng.randint(1, 6)])
        try:
            done, _ = run(server, *given)
        except Killed:
            done = None
        server.writes_left = -1
        must_stay |= keys([NAMESPACE, CRD, SEED]) & server.stored.keys()
        assert must_stay <= server.stored.keys()
        for name in keys(wanted) & before.keys():
            assert server.stored[name]["metadata"]["uid"] == before[name]["metadata"]["uid"]
        if done is not None:
            assert done == predicted
            assert server.stored.keys() - {("configmaps", addon_record.NAME)} == keys(wanted) | must_stay
            assert run(server, *given)[0] == []


@pytest.mark.parametrize("seed", range(20))
def test_the_order_does_not_depend_on_the_one_given(seed):
    rights = made("Role", "a", "rbac.authorization.k8s.io/v1")
    hook = made("ValidatingWebhookConfiguration", "a", "admissionregistration.k8s.io/v1")
    ordered = [
        NAMESPACE,
        made("Secret", "a"),
        made("Deployment", "a", "apps/v1"),
        hook,
        made("Widget", "a", "a.test/v1"),
    ]
    addons = Addons(None, None, [rights], random.Random(seed).sample(ordered, len(ordered)))
    assert [found for found, _ in in_order(addons)] == [NAMESPACE, rights, *ordered[1:]]


def test_data_is_pruned_on_request_but_not_from_under_an_addon():
    server, widget = Server(), made("Widget", "a", "a.test/v1")
    run(server, [NAMESPACE, CRD, widget])
    assert run(server, [widget], prune_data=True) == ([], [])
    assert len(run(server, [])[1]) == 2
    assert run(server, [], prune_data=True)[0][:2] == ["delete Namespace a", f"delete {identity(CRD)}"]


def test_an_object_that_became_ensure_exists_or_someone_elses_is_not_pruned():
    server = Server()
    run(server, [NAMESPACE, made("ConfigMap", "seed"), made("ConfigMap", "remade")])
    run(server, [NAMESPACE, SEED, made("ConfigMap", "remade")])
    server.stored["ConfigMap", "remade"]["metadata"]["managedFields"] = [{"manager": "kubectl"}]
    assert run(server, [NAMESPACE])[0] == ["record the addons' objects"]


def test_an_object_waits_for_its_webhook_without_holding_up_the_rest():
    server = Server()
    server.refusals["ConfigMap", "a"] = ["failed calling webhook"] * 2
    done, _ = run(server, [NAMESPACE, made("ConfigMap", "a"), made("ConfigMap", "b")], timeout=30)
    assert done[1:3] == ["create ConfigMap a/b", "create ConfigMap a/a"]


def test_a_refusal_does_not_quote_a_secret():
    server = Server()
    server.refusals["Secret", "a"] = ['.data.a: Invalid value: "hunter2"']
    with pytest.raises(Failure, match="Secret a/a is refused: status 500, Invalid value") as caught:
        run(server, [NAMESPACE, made("Secret", "a")])
    assert_hidden(str(caught.value), "hunter2")
    assert server.stored == {}


def test_a_record_of_format_1_opens():
    sample = '{"format": 1, "objects": [\n["apps", "Deployment", "a", "b", "owned"]\n]}\n'
    assert addon_record.parse(sample) == {Identity("apps", "Deployment", "a", "b"): addon_record.OWNED}
    assert addon_record.render(addon_record.parse(sample)) == sample


@pytest.mark.parametrize(
    ("text", "cause"), [("", "damaged"), ('{"format": 1, "objects": [[]]}', "damaged"), ('{"format": 2}', "newer")]
)
def test_a_record_that_cannot_be_read_stops_the_run(text, cause):
    with pytest.raises(Failure, match=cause):
        addon_record.parse(text)
