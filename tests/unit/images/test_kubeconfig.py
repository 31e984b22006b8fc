import base64
import json
import os

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.cluster.connection import connect
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.kubeconfig import load
from ansible_collections.boatyard.kube.plugins.modules.image_export import ARGUMENT_SPEC
from ansible_collections.boatyard.kube.plugins.plugin_utils._controller_credentials import with_controller_credentials

from tests.leaks import assert_hidden

CLUSTER = {
    "current-context": "web",
    "clusters": [{"name": "web", "cluster": {"server": "https://127.0.0.1:1"}}],
    "contexts": [{"name": "web", "context": {"cluster": "web", "user": "web", "namespace": "shop"}}],
}
USERS = {"current-context": "other", "users": [{"name": "web", "user": {"token": "hunter2"}}]}
TEXT = yaml.safe_dump({**USERS, **CLUSTER})
CLEAN = ("https://127.0.0.1:1", {"Bearer hunter2"}, "shop")


@pytest.fixture(autouse=True)
def _no_local_cluster(monkeypatch):
    for name in [name for name in os.environ if name.startswith("K8S_AUTH_")]:
        monkeypatch.delenv(name)


def access(kubeconfig):
    connection = connect({"kubeconfig": kubeconfig})
    return connection.configuration.host, set(connection.configuration.api_key.values()), connection.default_namespace


def forwarded(source):
    return with_controller_credentials({}, ARGUMENT_SPEC, {"K8S_AUTH_KUBECONFIG": source})["kubeconfig"]


@pytest.mark.parametrize(
    "text",
    [TEXT, f"---\n{TEXT}---\n", yaml.safe_dump_all([CLUSTER, USERS]), json.dumps({**USERS, **CLUSTER}, indent="\t")],
    ids=["plain", "marks", "documents", "json"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_editors_save_it(tmp_path, monkeypatch, text, encoding):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "config").write_bytes(text.replace("\n", "\r\n").encode(encoding))

    for source in ("~/config", "\ufeff" + text.replace("\n", "\r\n")):
        assert access(source) == access(forwarded(source)) == CLEAN


def test_a_list_with_absent_and_empty_files(tmp_path, monkeypatch):
    other = {"users": [{"name": "web", "user": {"token": "other"}}]}
    for name, text in {"empty": "", "a": json.dumps(CLUSTER), "b": json.dumps(USERS), "c": json.dumps(other)}.items():
        (tmp_path / name).write_text(text)
    paths = "".join(f"{tmp_path}/{name}:" for name in ("absent", "empty", "a", "b", "c"))
    monkeypatch.setenv("KUBECONFIG", paths)

    assert access(None) == access(forwarded(paths)) == CLEAN


def test_a_credential_plugin_is_found_beside_the_file_that_names_it(tmp_path):
    version = "client.authentication.k8s.io/v1"
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "hunter2"}})
    user = {"exec": {"apiVersion": version, "command": "./login"}}
    (tmp_path / "cluster").write_text(json.dumps(CLUSTER))
    (tmp_path / "own").mkdir()
    (tmp_path / "own/users").write_text(json.dumps({"users": [{"name": "web", "user": user}]}))
    (tmp_path / "own/login").write_text(f"#!/bin/sh\necho '{reply}'\n")
    (tmp_path / "own/login").chmod(0o755)

    assert access(f"{tmp_path}/cluster:{tmp_path}/own/users") == CLEAN


def test_a_renewed_token_is_saved_in_its_own_file_and_nothing_else_changes(tmp_path):
    user = {"client-key": "key.pem", "auth-provider": {"name": "oidc", "config": {"id-token": "old"}}}
    users = {"users": [{"name": "web", "user": user}]}
    (tmp_path / "a").write_text(json.dumps(CLUSTER))
    (tmp_path / "b").write_text(json.dumps(users))
    kubeconfig = load(f"{tmp_path}/a:{tmp_path}/b")

    for renewed in (user, kubeconfig.document["users"][0]["user"]):
        renewed["auth-provider"]["config"]["id-token"] = "new"
    kubeconfig.save_changes()

    assert (tmp_path / "a").read_text() == json.dumps(CLUSTER)
    assert yaml.safe_load((tmp_path / "b").read_text()) == users


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (TEXT.replace("  user:", "\tuser:"), r"at line \d+; indent with spaces"),
        (TEXT.replace("\n", " "), "neither YAML nor JSON"),
        ("users: hunter2\n", "is malformed"),
        (base64.b64encode(TEXT.encode()).decode(), "^the given kubeconfig does not exist"),
    ],
    ids=["tab", "one line", "shape", "base64"],
)
def test_a_bad_one_is_refused_and_not_quoted(source, cause):
    with pytest.raises(InvalidInput, match=cause) as refused:
        access(source)
    assert_hidden(str(refused.value), "hunter2")
