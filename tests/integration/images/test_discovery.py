"""Finding images and pull secrets through a real API server."""

import json
import sys
import time
from contextlib import suppress

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._images.cluster import api

from tests import lab
from tests.integration.images.support.cluster import ADMIN_TOKEN
from tests.integration.images.support.content import image, index_names
from tests.integration.images.support.registry import PASSWORD, USERNAME
from tests.integration.images.support.servers import free_port
from tests.leaks import assert_hidden

APPS, BATCH, RBAC = "/apis/apps/v1", "/apis/batch/v1", "/apis/rbac.authorization.k8s.io/v1"


@pytest.fixture
def discover(export, cluster, namespace, registry, htpasswd_registry):
    def run(**options):
        registries = [registry.entry(), htpasswd_registry.entry()]
        defaults = {"kubeconfig": cluster.kubeconfig(), "namespaces": [namespace], "registries": registries}
        return export(**{**defaults, **options})["export"]["images"]

    return run


@pytest.fixture
def one_pod(cluster, namespace, registry):
    name = registry.push(f"{namespace}/app:1", image("app"))
    cluster.pod(namespace, "app", name)
    return name


def template(name, **spec):
    return {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "main", "image": name}], **spec}}


def controller(name, **spec):
    return {"selector": {"matchLabels": {"a": "b"}}, "template": template(name, **spec)}


def test_every_kind_of_workload_and_container(discover, cluster, namespace, registry, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 1)
    kinds = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"]
    in_pods = {"main": "pod", "init": "pod", "debug": "pod", "volume": "pod", "static": "static"}
    names = {key: registry.push(f"kinds/app:{key}", image("kinds")) for key in [*kinds, *in_pods]}
    for kind in kinds[:4]:
        replicas = {} if kind == "DaemonSet" else {"replicas": 0}
        cluster.create(APPS, namespace, f"{kind.lower()}s", "x", spec=controller(names[kind]) | replicas)
    legacy = {"replicas": 0, "template": template(names["ReplicationController"])}
    cluster.create("/api/v1", namespace, "replicationcontrollers", "x", spec=legacy)
    cluster.create(BATCH, namespace, "jobs", "x", spec={"template": template(names["Job"], restartPolicy="Never")})
    nightly = {"spec": {"template": template(names["CronJob"], restartPolicy="Never")}}
    cluster.create(BATCH, namespace, "cronjobs", "x", spec={"schedule": "@daily", "jobTemplate": nightly})
    volumes = [{"name": "data", "image": {"reference": names["volume"]}}]
    cluster.pod(
        namespace, "pod", names["main"], initContainers=[{"name": "i", "image": names["init"]}], volumes=volumes
    )
    debug = {"spec": {"ephemeralContainers": [{"name": "d", "image": names["debug"]}]}}
    cluster.change("PATCH", f"/api/v1/namespaces/{namespace}/pods/pod/ephemeralcontainers", debug)
    node = {"ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "1", "controller": True}]}
    cluster.create("/api/v1", namespace, "pods", "static", metadata=node, spec=template(names["static"])["spec"])

    found = {entry["reference"]: entry["used_by"] for entry in discover()}

    users = {kind: (kind, "x") for kind in kinds} | {key: ("Pod", pod) for key, pod in in_pods.items()}
    assert found == {names[key]: [{"namespace": namespace, "kind": k, "name": n}] for key, (k, n) in users.items()}


def test_the_running_digest_is_saved_after_the_tag_has_moved(discover, cluster, namespace, registry, store):
    running = image("running")
    name = registry.push(f"{namespace}/app:1", running)
    cluster.pod(namespace, "app", name, f"{registry.host}/{namespace}/app@{running.digest}")
    cluster.create(APPS, namespace, "deployments", "app", spec=controller(name))
    registry.push(f"{namespace}/app:1", image("newer"))

    (entry,) = discover()

    assert entry["digest"] == index_names(store)[name] == running.digest
    assert [user["kind"] for user in entry["used_by"]] == ["Deployment", "Pod"]


def test_a_preloaded_image_is_matched_by_its_configuration(discover, cluster, namespace, registry, tmp_path):
    running = image("preloaded")
    name = registry.push(f"{namespace}/app:1", running)
    cluster.pod(namespace, "app", name, running.parts[0].digest)
    assert discover()[0]["digest"] == running.digest

    registry.push(f"{namespace}/app:1", image("newer"))
    assert [(entry["digest"], entry["state"]) for entry in discover()] == [(running.digest, "kept")]
    with pytest.raises(Failure, match="its tag names another image"):
        discover(base_path=str(tmp_path / "empty"))


@pytest.mark.parametrize("through", ["pod", "service account", "option"])
def test_pull_secrets(discover, cluster, namespace, registry, htpasswd_registry, through):
    app = image("private")
    registry.push(f"{namespace}/app:1", app)
    name = f"{htpasswd_registry.host}/{namespace}/app:1"
    cluster.pull_secret(namespace, "stale", f"{htpasswd_registry.host}/{namespace}", USERNAME, "old")
    cluster.pull_secret(namespace, "good", f"https://{htpasswd_registry.host}/v1/", USERNAME, PASSWORD)
    secrets = [{"name": "absent"}, {"name": "stale"}, {"name": "good"}]
    if through == "service account":
        cluster.create("/api/v1", namespace, "serviceaccounts", "puller", imagePullSecrets=secrets)
        cluster.create(APPS, namespace, "deployments", "app", spec=controller(name, serviceAccountName="puller"))
    else:
        cluster.pod(namespace, "app", name, imagePullSecrets=secrets if through == "pod" else [])

    named = secrets if through == "option" else []
    (entry,) = discover(kubeconfig=cluster.kubeconfig(namespace=namespace), image_pull_secrets=named)

    assert entry["digest"] == app.digest


def apply_rbac(cluster, file, namespace=None):
    for item in yaml.safe_load_all((lab.CHECKOUT / "roles/export_images/files/rbac" / file).read_text()):
        api_path = "/api/v1" if item["apiVersion"] == "v1" else f"/apis/{item['apiVersion']}"
        within = item["metadata"].get("namespace", namespace)
        cluster.change("POST", f"{api_path}{f'/namespaces/{within}' if within else ''}/{item['kind'].lower()}s", item)


def once_authorized(action):
    """The API server learns of a new binding a moment after it has stored it."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(api.ApiError):
            return action()
        time.sleep(0.1)
    return action()


def test_the_shipped_rights_are_enough(discover, cluster, namespace, registry, htpasswd_registry):
    registry.push(f"{namespace}/private:1", image("private"))
    name = f"{htpasswd_registry.host}/{namespace}/private:1"
    cluster.pull_secret(namespace, "pull", htpasswd_registry.host, USERNAME, PASSWORD)
    cluster.create("/api/v1", namespace, "serviceaccounts", "default", imagePullSecrets=[{"name": "pull"}])
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template(name)}
    cluster.create(APPS, namespace, "deployments", "private", spec=spec)
    apply_rbac(cluster, "account.yml")
    issued = cluster.request("POST", "/api/v1/namespaces/image-export/serviceaccounts/image-export/token", {"spec": {}})
    account = cluster.kubeconfig(json.loads(issued.data)["status"]["token"])
    everywhere = {"namespaces": [], "includes": [f"/{namespace}/"]}

    apply_rbac(cluster, "namespace.yml", namespace)
    assert once_authorized(lambda: discover(kubeconfig=account))[0]["state"] == "fetched"
    for options in ({"kubeconfig": account}, {"impersonate_user": "reader", "impersonate_groups": ["a", "b"]}):
        with pytest.raises(Failure, match=r'(image-export|reader)" cannot list .* name the namespaces'):
            discover(**everywhere, **options)

    apply_rbac(cluster, "cluster.yml")
    assert once_authorized(lambda: discover(kubeconfig=account, **everywhere))[0]["reference"] == name


def test_filters_across_the_cluster_and_finding_nothing(discover, namespace, one_pod, store):
    mine = {"namespaces": [], "includes": [f"/{namespace.upper()}/"]}
    for nothing in ({"excluded_namespaces": [namespace]}, {"excludes": ["app"]}):
        with pytest.raises(Failure, match="found no image"):
            discover(**mine, **nothing)
    assert not store.exists()
    assert [entry["reference"] for entry in discover(**mine)] == [one_pod]


def test_a_malformed_image_fails_only_itself(discover, cluster, namespace, one_pod):
    cluster.pod(namespace, "typo", "127.0.0.1:1/Upper:1")
    with pytest.raises(Failure, match="Upper:1' is not an image reference") as failed:
        discover()
    assert failed.value.result["export"]["completed_images"] == 1


def test_credentials_as_awx_injects_them(discover, cluster, one_pod, monkeypatch):
    for name, value in {"HOST": cluster.url, "API_KEY": ADMIN_TOKEN, "VERIFY_SSL": "True"}.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)
    with pytest.raises(Failure, match="certificate verify failed"):
        discover(kubeconfig=None)
    monkeypatch.setenv("K8S_AUTH_SSL_CA_CERT", str(lab.CA_CERT))
    assert discover(kubeconfig=None)[0]["reference"] == one_pod


def test_a_kubeconfig_list_with_a_credential_plugin(discover, cluster, one_pod, tmp_path, monkeypatch):
    version = "client.authentication.k8s.io/v1"
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": ADMIN_TOKEN}})
    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", f"print({reply!r})"]}
    first = {**cluster.kubeconfig(), "users": []}
    second = {"current-context": "other", "users": [{"name": "web", "user": {"exec": plugin}}]}
    (tmp_path / "a").write_text("\ufeff" + yaml.safe_dump(first), newline="\r\n")
    (tmp_path / "b").write_text(json.dumps(second))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/a:{tmp_path}/absent:{tmp_path}/b")
    assert discover(kubeconfig=None)[0]["reference"] == one_pod

    plugin["args"] = ["-c", "raise SystemExit('please log in')"]
    (tmp_path / "b").write_text(json.dumps(second))
    with pytest.raises(Failure, match="please log in"):
        discover(kubeconfig=None)


def test_unusable_access_names_its_cause_and_no_secret(discover, cluster):
    cases = {
        "does not exist": {"kubeconfig": None},
        "answered 401": {"api_key": "private-but-wrong"},
        "cannot reach": {"host": f"127.0.0.1:{free_port()}"},
        "Expected object with name other": {"context": "other"},
        "neither YAML nor JSON, at line 2": {"kubeconfig": "users:\n- token: private: ["},
    }
    for cause, options in cases.items():
        with pytest.raises(Failure, match=cause) as failed:
            discover(**options)
        assert_hidden(str(failed.value), "private")
