"""The plans for metrics, runtime handlers and etcdctl, given to the real programs."""

import os
import ssl
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, paths
from ansible_collections.boatyard.kube.plugins.module_utils._components import containerd, etcd
from ansible_collections.boatyard.kube.plugins.module_utils._etcd import member as etcd_member
from ansible_collections.boatyard.kube.plugins.module_utils._host import facts, health, units
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Client, Endpoint
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import nodes
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.runtime_classes import node_labels

from tests import lab, toml_reader
from tests.integration.images.support.cluster import ADMIN_TOKEN, api_server
from tests.integration.images.support.servers import free_port, listens, running
from tests.lab import binaries, releases
from tests.scenarios import metrics
from tests.unit.cluster.conftest import Inventory

CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"


@pytest.mark.parametrize(
    ("release", "plugin"),
    [(releases.containerd(lab.CONTAINERD_1_VERSION), "grpc.v1.cri"), (releases.CONTAINERD_2, "cri.v1.runtime")],
    ids=["1.7", "2"],
)
def test_containerd_reads_the_handlers_beside_those_of_the_extra_config(tmp_path, release, plugin):
    plugin, kata = f"io.containerd.{plugin}", {"ConfigPath": "/etc/kata.toml"}
    older = {"runtimes": {"older": {"runtime_type": "io.containerd.runsc.v1"}}}
    variables = {
        "containerd_version": release.version,
        "containerd_extra_config": {"plugins": {plugin: {"containerd": older}}},
        "containerd_runtimes": {
            "crun": {"binary": "/usr/bin/crun"},
            "kata": {"type": "io.containerd.kata.v2", "shim": "/opt/kata/shim", "options": kata},
        },
    }
    planned = containerd.component(Inventory().add("cp", variables))
    (tmp_path / "config").write_text(next(file.content for file in planned.files if file.path == containerd.CONFIG))
    command = [binaries.fetch(release) / "bin/containerd", "--config", tmp_path / "config", "config", "dump"]
    read = toml_reader.loads(subprocess.check_output(command, text=True))["plugins"][plugin]["containerd"]
    handlers = read["runtimes"]
    assert (read["default_runtime_name"], sorted(handlers)) == ("runc", ["crun", "kata", "older", "runc"])
    assert handlers["crun"]["options"] == {"BinaryName": "/usr/bin/crun", "SystemdCgroup": True}
    assert (handlers["kata"]["runtime_path"], handlers["kata"]["options"]) == ("/opt/kata/shim", kata)


@pytest.fixture(scope="module")
def member(tmp_path_factory):
    """The planned etcd, with its files in a temporary folder and its address on loopback."""
    folder, metrics_port = tmp_path_factory.mktemp("etcd"), free_port()
    variables = {"etcd_client_port": free_port(), "etcd_peer_port": free_port(), "etcd_data_dir": f"{folder}/data"}
    planned = etcd.member(Inventory().add("cp", {"kube_metrics_address": "node", **variables}))
    moved = {
        f"{paths.PKI}/etcd": str(folder),
        os.path.dirname(planned.component.links["/usr/local/bin/etcdutl"]): str(lab.tool("etcd").parent),
        "192.0.2.1:2381": f"127.0.0.2:{metrics_port}",
        "192.0.2.1": "127.0.0.2",
    }
    text = codec.dumps(planned)
    for old, new in moved.items():
        text = text.replace(old, new)
    planned = codec.loads(type(planned), text)
    for name in ("ca", "stranger"):
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key"
        more = ["-out", f"{name}.crt", "-addext", "subjectAltName=IP:127.0.0.1,IP:127.0.0.2"]
        subprocess.run(["openssl", *request.split(), *more], cwd=folder, check=True, capture_output=True)
    for name in (f"{name}.{kind}" for name in ("server", "peer", "healthcheck-client") for kind in ("crt", "key")):
        (folder / name).symlink_to(f"ca.{name[-3:]}")
    (folder / "etcdctl").write_text(planned.etcdctl_script.content)
    (folder / "etcdctl").chmod(planned.etcdctl_script.mode)
    command = [*units.command_in(planned.component.files[0].content), f"--initial-cluster=cp={planned.peer_url}"]
    with running(command, folder / "log", lambda: listens(variables["etcd_client_port"])):
        assert etcdctl(folder, "put", "key", "a $b").stdout == "OK\n"
        yield folder, planned


def etcdctl(folder, *argv, **variables):
    command = [folder / "etcdctl", *argv]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, timeout=60)


def test_etcds_metrics_port_serves_no_data_and_counts_for_its_health(member):
    component = member[1].component
    [url], direct = component.health.metrics_urls, urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert health.is_healthy(component.health)
    assert not health.is_healthy(replace(component.health, metrics_urls=[url.replace("/metrics", "/absent")]))
    with direct.open(url) as response:
        assert b"etcd_server_has_leader 1" in response.read()
    with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
        direct.open(url.replace("/metrics", "/v3/kv/range"), b'{"key": "a2V5"}')
    refusal.value.close()
    port = urllib.parse.urlsplit(url).port
    assert [port in facts._listening_ports(str(uid)) for uid in (os.getuid(), os.getuid() + 1)] == [True, False]


def test_a_member_that_lacks_only_its_new_metrics_port_keeps_its_data_and_the_quorums_guard(member, monkeypatch):
    def guard(*_):
        raise TimeoutError("the quorum was considered")

    planned = member[1]
    [url] = planned.component.health.metrics_urls
    not_yet = replace(planned.component.health, metrics_urls=[url.replace("/metrics", "/absent")])
    switching = replace(planned, component=replace(planned.component, health=not_yet), rejoin=True)
    monkeypatch.setattr(etcd_member, "members_from", lambda _: [])
    monkeypatch.setattr(etcd_member.membership, "require_safe_restart", guard)
    with pytest.raises(TimeoutError, match="the quorum was considered"):
        etcd_member.converge(switching, Changes(check_mode=True), pytest.fail, in_turn=True, join=True)


def test_etcdctl_needs_no_flags_and_yields_to_the_users_flags_and_variables(member):
    folder, planned = member
    own = planned.component.records["client_url"].replace("127.0.0.1", "127.0.0.2")
    given = {"endpoints": own, "cacert": f"{folder}/ca.crt", "cert": f"{folder}/ca.crt", "key": f"{folder}/ca.key"}
    assert etcdctl(folder, "get", "key").stdout == "key\na $b\n"
    for done in (
        etcdctl(folder, "endpoint", "status", "--endpoints", own),
        etcdctl(folder, *(f"--{name}={value}" for name, value in given.items()), "endpoint", "status"),
        etcdctl(folder, "endpoint", "status", **{f"ETCDCTL_{name.upper()}": value for name, value in given.items()}),
    ):
        assert [line.partition(",")[0] for line in done.stdout.splitlines()] == [own], done.stderr
    assert etcdctl(folder, "put", "--", "other", "--cert").stdout == "OK\n"
    stranger = (f"--cert={folder}/stranger.crt", f"--key={folder}/stranger.key", "--command-timeout=200ms")
    assert "deadline exceeded" in etcdctl(folder, *stranger, "get", "key").stderr


def test_prometheus_accepts_the_example(tmp_path):
    command = [lab.tool("promtool"), "check", "config"]
    subprocess.run([*command, "--syntax-only", metrics.EXAMPLE / "prometheus.yml"], check=True)
    lab.ensure_credentials()
    config = metrics.write_config(tmp_path, "https://127.0.0.1:1", lab.CA_CERT.read_text(), "token")
    subprocess.run([*command, config], check=True)


def test_runtime_classes_follow_the_nodes_and_leave_other_peoples_alone(tmp_path, monkeypatch):
    def run(handlers_by_node, check_mode=False):
        """Returns what the run says of RuntimeClasses: its changes, and then its warnings."""
        wanted = [nodes.Node(name, node_labels(handlers)) for name, handlers in handlers_by_node.items()]
        warnings = []
        call = ModuleCall({"spec": codec.dumps(nodes.Nodes(None, wanted, 5))}, check_mode, False, warnings.append)
        return [action for action in nodes.run(call)["actions"] if "RuntimeClass" in action] + warnings

    lab.ensure_credentials()
    with api_server(tmp_path) as cluster:
        client = Client(Endpoint(cluster.url, ssl.create_default_context(cafile=lab.CA_CERT), f"Bearer {ADMIN_TOKEN}"))
        monkeypatch.setattr(nodes, "connect", lambda *_: client)
        for name in ("a", "b"):
            cluster.change("POST", "/api/v1/nodes", {"metadata": {"name": name}})
        both = {"a": ["crun"], "b": ["crun"]}
        assert run(both, check_mode=True) == run(both) == ["create RuntimeClass crun"]
        assert run(both) == []
        assert client.get(f"{CLASSES}/crun")["scheduling"] == {"nodeSelector": {"runtime.boatyard.kube/crun": "true"}}

        assert run({"a": []}) == [], "b is outside this run, and still has the handler"
        assert run({"b": []}, check_mode=True) == run({"b": []}) == ["delete RuntimeClass crun"]
        assert client.get(f"{CLASSES}/crun") is None

        cluster.change("POST", "/api/v1/nodes", {"metadata": {"name": "joined", "labels": node_labels(["wasm"])}})
        assert run({"a": []}) == ["create RuntimeClass wasm"]

        selecting = {"handler": "kata", "scheduling": {"nodeSelector": node_labels(["kata"])}}
        for name, fields in {"crun": {"handler": "crun"}, "gvisor": {"handler": "runsc"}, "kata": selecting}.items():
            cluster.change("POST", CLASSES, {"metadata": {"name": name}, **fields})
        before = list(client.items(CLASSES))
        unselecting, other_handler = run({"a": ["crun", "gvisor", "kata"]})
        assert "RuntimeClass crun is someone else's" in unselecting
        assert "under the handler runsc" in other_handler
        assert run({"a": []}) == []
        assert list(client.items(CLASSES)) == before
