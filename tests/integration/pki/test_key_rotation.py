"""A rotation of the encryption key and a restore of old data, on a real etcd and API server. The tests run in order."""

import base64
import json
import ssl
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.key_space import KeySpace
from ansible_collections.boatyard.kube.plugins.module_utils._host import units
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Client, Endpoint
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import ciphertexts, key_check
from ansible_collections.boatyard.kube.plugins.module_utils._operations.key_rotation.api_server import (
    ApiServer,
    Seen,
    digest_of,
)
from ansible_collections.boatyard.kube.plugins.module_utils._operations.key_rotation.phases import Request, Rotation
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import encryption_keys
from ansible_collections.boatyard.kube.plugins.module_utils._pki.key_record import recorded_in
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import read_shared

from tests import lab
from tests.integration.images.support.cluster import ADMIN_TOKEN, api_server
from tests.integration.images.support.servers import free_port

# The API server only publishes this address. It listens on loopback.
ADDRESS = "192.0.2.1"
# More than a page of etcd's answers.
NAMES = [f"s{number:03}" for number in range(60)]
DATA = {"code": base64.b64encode(b"7391").decode()}
ADMISSION = "/apis/admissionregistration.k8s.io/v1"
UPDATES = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["secrets"]}
ORDERS = {
    "group": "example.com",
    "scope": "Cluster",
    "names": {"plural": "orders", "kind": "Order"},
    "versions": [{"name": "v2", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}],
}


def config(byte):
    def entry(kind, *resources):
        keys = [{"name": "key1", "secret": base64.b64encode(bytes([byte]) * 32).decode()}]
        return {"resources": resources, "providers": [{kind: {"keys": keys}}, {"identity": {}}]}

    entries = [entry("secretbox", "secrets"), entry("aescbc", "services", "orders.example.com", "absent.example.com")]
    return json.dumps(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": entries}
    )


class ControlPlane:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.config = folder, stack, folder / "encryption.json"

    def restart(self):
        self.stack.close()
        flags = {"encryption-provider-config": self.config, "etcd-prefix": "/own/"}
        published = {"advertise-address": ADDRESS, "endpoint-reconciler-type": "lease"}
        self.api = self.stack.enter_context(api_server(self.folder, {**flags, **published}))
        context = ssl.create_default_context(cafile=lab.CA_CERT)
        self.client = Client(Endpoint(self.api.url, context, f"Bearer {ADMIN_TOKEN}"), attempts=2)

    def rotation(self, check_mode=False, prefix="/own/", **other):
        """`other` is how a second control plane differs."""
        # The first etcd member is down.
        flags = [f"--etcd-servers=http://127.0.0.1:{free_port()},{self.api.etcd_url}", f"--etcd-prefix={prefix}"]
        server = ApiServer(units.service("kube-apiserver", ["kube-apiserver", *flags]).content)
        own = Seen(other.get("address", ADDRESS), self.record.phase, digest_of(self.config.read_text()))
        request = Request(None, seen={"cp1": own, "cp2": replace(own, **other)})
        return Rotation(request, server, self.client, Changes(check_mode), str(self.folder))

    @property
    def record(self):
        return recorded_in(read_shared(str(self.folder)))

    def etcdctl(self, *argv, **options):
        command = [lab.tool("etcdctl"), f"--endpoints={self.api.etcd_url}", *argv]
        return subprocess.run(command, capture_output=True, check=True, **options).stdout

    def raw(self, *options):
        pairs = json.loads(self.etcdctl("get", "--prefix", "/own/", "-w", "json", *options))["kvs"]
        found = {base64.b64decode(pair["key"]).decode(): base64.b64decode(pair["value"]) for pair in pairs}
        return {
            key: value
            for key, value in found.items()
            if key.split("/")[2] in ("secrets", "example.com") or "/specs/" in key
        }

    def secrets(self):
        return {item["metadata"]["name"]: item["data"] for item in self.client.items("/api/v1/secrets")}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    lab.ensure_credentials()
    with ExitStack() as stack:
        made = ControlPlane(tmp_path_factory.mktemp("keys"), stack)
        made.config.write_text(config(1))
        made.restart()
        api = made.api
        api.change(
            "POST",
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            {"metadata": {"name": "orders.example.com"}, "spec": ORDERS},
        )
        api.change("POST", "/api/v1/namespaces", {"metadata": {"name": "leaving"}})
        for name in NAMES:
            api.create("/api/v1", "kube-system", "secrets", name, data=DATA, immutable=name == NAMES[1])
        api.create("/api/v1", "leaving", "secrets", "last", data=DATA)
        api.change("DELETE", "/api/v1/namespaces/leaving", {})
        api.create("/api/v1", "kube-system", "services", "shop", spec={"clusterIP": "None"})
        order = {"apiVersion": "example.com/v2", "kind": "Order", "metadata": {"name": "first"}}
        api.change("POST", "/apis/example.com/v2/orders", order)
        # As in a cluster that has not encrypted its Secrets so far.
        plain = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "plain", "namespace": "kube-system", "uid": "1"},
            "data": DATA,
        }
        made.etcdctl("put", "/own/secrets/kube-system/plain", json.dumps(plain))
        made.before = made.raw()
        yield made


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"trouble": "does not list the Secrets"}, "the API server on cp2 does not list the Secrets"),
        ({"digest": "other"}, "the API server on cp2 has another encryption.json"),
        ({"address": "192.0.2.2"}, f"an API server at {ADDRESS} uses this etcd"),
        ({"prefix": "/registry"}, "secrets are not in /registry/secrets in etcd"),
    ],
)
def test_it_does_not_begin_unless_it_could_end(plane, fault, reason, check_mode):
    with pytest.raises(Failure, match=reason):
        plane.rotation(check_mode, **fault).enter("add")
    assert read_shared(str(plane.folder)) == {"encryption.json": config(1)}


def test_it_does_not_begin_while_a_control_plane_is_off_and_out_of_the_inventory(plane):
    labels = {"node-role.kubernetes.io/control-plane": ""}
    plane.api.change("POST", "/api/v1/nodes", {"metadata": {"name": "cp3", "labels": labels}})
    with pytest.raises(Failure, match="the control plane cp3 is not in the inventory"):
        plane.rotation().enter("add")
    plane.api.change("DELETE", "/api/v1/nodes/cp3", {})


def test_it_does_not_begin_without_room_for_the_rewrite(plane, monkeypatch):
    assert 2000 << 20 < plane.rotation().server.etcd().room() < 2048 << 20
    monkeypatch.setattr(KeySpace, "room", lambda _: 10_000)
    with pytest.raises(Failure, match="the rewrite could fill etcd"):
        plane.rotation().enter("add")


def test_check_mode_names_each_phase_and_counts_the_objects(plane):
    rotation = plane.rotation(check_mode=True)
    assert {rotation.enter(phase)["phase"] for phase in ("add", "switch", "drop", "done")} == {"done"}
    assert (rotation.rewrite()["rewritten"], len(rotation.changes.actions)) == (len(plane.before), 5)
    assert (plane.record.serial, plane.raw()) == (0, plane.before)


def test_a_write_that_the_api_server_drops_as_unchanged_is_no_proof(plane):
    assert [plane.rotation().enter(phase)["phase"] for phase in ("add", "add", "drop")] == ["add"] * 3
    with pytest.raises(Failure, match="cp2 has another"):
        plane.rotation(digest=digest_of(config(1))).enter("switch")
    plane.rotation().enter("switch")
    # The API server was not restarted, and still writes with the old key.
    plane.rotation().rewrite()
    with pytest.raises(Failure, match=r"(?s)no key is dropped.*secrets kube-system/s000.*and \d+ more"):
        plane.rotation().enter("drop")
    assert plane.record.phase == "switch"


def test_the_rewrite_goes_on_past_a_denial_a_dead_webhook_and_a_secret_that_is_gone(plane, monkeypatch):
    policy = {"matchConstraints": {"resourceRules": [UPDATES]}}
    policy["validations"] = [{"expression": "object.metadata.name != 's007'", "message": "it is frozen"}]
    binding = {"policyName": "frozen", "validationActions": ["Deny"]}
    for kind, spec in (("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)):
        plane.api.change("POST", f"{ADMISSION}/{kind}", {"metadata": {"name": "frozen"}, "spec": spec})
    webhook = {"name": "dead.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    webhook["rules"] = [{**UPDATES, "resources": ["services"]}]
    webhook["objectSelector"] = {"matchExpressions": [{"key": "component", "operator": "DoesNotExist"}]}
    webhook["clientConfig"] = {"url": f"https://127.0.0.1:{free_port()}"}
    hooks = {"metadata": {"name": "dead"}, "webhooks": [webhook]}
    plane.api.change("POST", f"{ADMISSION}/validatingwebhookconfigurations", hooks)
    plane.restart()
    call = plane.client.call

    def call_beside_a_user(method, path, *arguments, **options):
        if method == "PATCH" and path.endswith("/s002"):
            plane.api.change("DELETE", path, {})
        if method == "PATCH" and path.endswith("/s003"):
            plane.api.change("PATCH", path, {"metadata": {"labels": {"edited": "yes"}}})
        return call(method, path, *arguments, **options)

    monkeypatch.setattr(plane.client, "call", call_beside_a_user)
    listed = r"deleted:\n- secrets kube-system/s007: .*it is frozen\n- services kube-system/shop: .*dead\.example.*$"
    with pytest.raises(Failure, match=listed):
        plane.rotation().rewrite()
    old = [key for key, value in plane.raw().items() if f":{plane.record.key_name}:".encode() not in value[:60]]
    assert old == ["/own/secrets/kube-system/s007", "/own/services/specs/kube-system/shop"]
    assert plane.client.get("/api/v1/namespaces/kube-system/secrets/s003")["metadata"]["labels"] == {"edited": "yes"}


def test_the_drop_leaves_no_value_and_no_revision_of_the_old_key(plane):
    revision = plane.client.get("/api/v1/namespaces/kube-system/secrets/s007")["metadata"]["resourceVersion"]
    assert plane.raw(f"--rev={revision}")
    plane.api.change("DELETE", "/api/v1/namespaces/kube-system/secrets/s007", {})
    plane.api.change("DELETE", "/api/v1/namespaces/kube-system/services/shop", {})

    assert plane.rotation().rewrite()["changed"] is False
    assert [plane.rotation().enter(phase)["phase"] for phase in ("drop", "done")] == ["drop", "done"]

    with pytest.raises(subprocess.CalledProcessError) as raised:
        plane.raw(f"--rev={revision}")
    assert b"has been compacted" in raised.value.stderr
    assert "key1" not in plane.config.read_text()
    assert plane.rotation(phase="drop").enter("add")["changed"] is False


def test_old_data_passes_a_backups_proof_and_reads_once_the_keys_are_put_back(plane):
    for key, value in plane.before.items():
        if key.endswith(("s002", "s007", "shop", "first")):
            plane.etcdctl("put", key, input=value)
    plane.etcdctl("snapshot", "save", plane.folder / "snapshot.db")
    values = ciphertexts.of_snapshot(str(plane.folder / "snapshot.db"))
    shared = read_shared(str(plane.folder))
    for secrets, fails in ((shared, False), ({}, True)):
        copy = key_check.ControlPlaneKeys(secrets, {}, "/etc/kubernetes/pki/encryption.json", shared["encryption.json"])
        assert any("does not decrypt" in fault for fault in key_check.faults(copy, values)) is fails
    # This backup has other keys under the same name.
    saved = {"encryption.json": config(2).replace('"orders.example.com"', '"configmaps"')}

    encryption_keys.put_back(str(plane.folder), encryption_keys.Request({}, saved), Changes(False))
    plane.restart()

    assert plane.secrets() == dict.fromkeys([*NAMES, "last", "plain"], DATA)
    assert plane.client.get("/apis/example.com/v2/orders/first")
    plane.api.create("/api/v1", "kube-system", "secrets", "later", data=DATA)
    assert plane.raw()["/own/secrets/kube-system/later"].startswith(
        f"k8s:enc:secretbox:v1:{plane.record.key_name}:".encode()
    )
