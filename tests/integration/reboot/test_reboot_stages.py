"""What a reboot asks of a real etcd, a real API server and the real apt, which works in a folder of its own."""

import hashlib
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.client import Etcd
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._host.waiting import wait_until
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Access, Client
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import check_pod
from ansible_collections.boatyard.kube.plugins.module_utils._operations.reboot import host, node, workloads
from ansible_collections.boatyard.kube.plugins.module_utils._operations.reboot.availability import Peers, obstacles

from tests import lab
from tests.integration.images.support.cluster import api_server
from tests.integration.images.support.servers import free_port, running

APPS = "/apis/apps/v1/namespaces/default"
READY = [{"type": "Ready", "status": "True"}]


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """Has one certificate, for etcd's members, their client and the API's admin."""
    lab.ensure_credentials()
    folder = tmp_path_factory.mktemp("pki")
    (folder / "etcd").mkdir()
    (folder / "etcd/ca.crt").symlink_to(lab.CA_CERT)
    certificate, key = (f"{folder}/etcd/healthcheck-client.{ending}" for ending in ("crt", "key"))
    command = ["openssl", "req", "-config", "/dev/null", "-x509", "-subj", "/O=system:masters/CN=admin", "-nodes"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", key, "-out", certificate]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-CA", lab.CA_CERT, "-CAkey", lab.CA_KEY]
    subprocess.run(command, check=True, capture_output=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "PKI", str(folder))
        yield certificate, key


def start_etcd(stack, folder, pki, size):
    """Returns the peer URLs, and for each member a stack that stops it."""
    peers, clients = ([f"https://127.0.0.1:{free_port()}" for _ in range(size)] for _ in range(2))
    founders, members = ",".join(f"m{number}={url}" for number, url in enumerate(peers)), []
    for number, (peer, client) in enumerate(zip(peers, clients, strict=True)):
        flags = {"name": f"m{number}", "data-dir": folder / f"m{number}", "initial-cluster": founders}
        flags |= {"listen-peer-urls": peer, "initial-advertise-peer-urls": peer, "unsafe-no-fsync": "true"}
        flags |= {"listen-client-urls": client, "advertise-client-urls": client}
        for side in ("", "peer-"):
            flags |= {f"{side}cert-file": pki[0], f"{side}key-file": pki[1], f"{side}trusted-ca-file": lab.CA_CERT}
        command = [lab.tool("etcd"), *(f"--{name}={value}" for name, value in flags.items())]
        members.append(stack.enter_context(ExitStack()))
        members[-1].enter_context(running(command, folder / f"m{number}.log", lambda: True))
    wait_until(lambda: [url for url in clients if not Etcd(url).is_healthy()], 60)
    return peers, members


def test_one_of_three_members_may_go_only_while_both_others_are_healthy(pki, tmp_path):
    with ExitStack() as stack:
        urls, members = start_etcd(stack, tmp_path, pki, 3)
        assert obstacles(Peers(urls[0], urls)) == []
        members[2].close()
        # The member that is down may itself be rebooted, once the others have a leader.
        wait_until(lambda: obstacles(Peers(urls[2], urls)), 60)
        [refusal] = obstacles(Peers(urls[0], urls, allow_downtime=True))
        assert "would lose its quorum without m2" in refusal
    assert "no etcd member answers" in obstacles(Peers(urls[0], urls, allow_downtime=True))[0]


@pytest.mark.parametrize(("size", "words"), [(1, "only one member"), (2, "only two members")])
def test_a_small_etcd_takes_the_users_consent(pki, tmp_path, size, words):
    with ExitStack() as stack:
        urls, _ = start_etcd(stack, tmp_path, pki, size)
        assert words in obstacles(Peers(urls[0], urls))[0]
        assert obstacles(Peers(urls[0], urls, allow_downtime=True)) == []


@pytest.fixture(scope="module")
def api(pki, tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("api"), {"client-ca-file": lab.CA_CERT}) as server:
        server.access = Access(server.url, str(lab.CA_CERT), *pki)
        for name in ("n", "other"):
            status = {"conditions": READY, "nodeInfo": {"bootID": "old"}}
            server.change("POST", "/api/v1/nodes", {"metadata": {"name": name}, "status": status})
        yield server


def test_a_control_plane_goes_only_while_another_is_ready(api):
    down = {"cp2": f"https://127.0.0.1:{free_port()}", "cp3": ""}
    assert obstacles(Peers(access=api.access, api_urls={**down, "cp4": api.url})) == []
    assert "no other API server (cp2, cp3)" in obstacles(Peers("", [], api.access, down, allow_downtime=True))[0]
    assert "the only control plane" in obstacles(Peers(access=api.access))[0]
    assert obstacles(Peers(access=api.access, allow_downtime=True)) == []


def run(state, api, check_mode=False, **given):
    request = replace(node.Request(api.access, "n", drain=False, timeout=0), **given)
    node.STATES[state](request, Changes(check_mode), print)


def test_a_ready_condition_from_before_the_boot_is_not_believed(api):
    with pytest.raises(Failure, match="has not reported since the boot"):
        run("ready", api, boot_id="new")
    status = {"nodeInfo": {"bootID": "new"}, "conditions": [{"type": "Ready", "status": "False", "message": "no CNI"}]}
    api.change("PATCH", "/api/v1/nodes/n/status", {"status": status})
    with pytest.raises(Failure, match="is not Ready: no CNI"):
        run("ready", api, boot_id="new")
    api.change("PATCH", "/api/v1/nodes/n/status", {"status": {"conditions": READY}})
    run("ready", api, boot_id="new")


def test_a_pod_without_a_controller_is_refused_and_a_check_pod_is_not(api):
    api.change("POST", "/api/v1/namespaces/kube-system/pods", check_pod.manifest("other", "pause"))
    run("drained", api, True, node="other")
    api.pod("default", "bare", "pause", nodeName="other")
    with pytest.raises(Failure, match=r"start again: default/bare\. .*\(reboot_drain_force\)"):
        run("drained", api, True, node="other")
    run("drained", api, True, node="other", force=True)


def set_ready(api, name, count):
    api.change("PATCH", f"{APPS}/replicasets/{name}/status", {"status": {"replicas": 3, "readyReplicas": count}})


def add_workload(api, kind, name, **spec):
    pod = {"containers": [{"name": "main", "image": "pause"}]}
    spec |= {
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
    }
    api.change("POST", f"{APPS}/{kind.lower()}s", {"metadata": {"name": name}, "spec": spec})
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}
    api.create("/api/v1", "default", "pods", name, metadata={"ownerReferences": [owner]}, spec={**pod, "nodeName": "n"})
    api.change("PATCH", f"/api/v1/namespaces/default/pods/{name}/status", {"status": {"conditions": READY}})


def test_workloads_are_awaited_as_they_were_before_the_first_of_two_runs(api):
    client, names = Client(api.access), ("web", "shrunk", "deleted")
    for name in names:
        add_workload(api, "ReplicaSet", name, replicas=3)
        set_ready(api, name, 2)
    add_workload(api, "DaemonSet", "agent")
    run("drained", api)
    for name in names:
        set_ready(api, name, 1)
    run("drained", api)
    client.delete(f"{APPS}/replicasets/deleted")
    client.delete("/api/v1/namespaces/default/pods/agent")
    api.change("PATCH", f"{APPS}/replicasets/shrunk", {"spec": {"replicas": 1}})
    api.change("PATCH", f"{APPS}/daemonsets/agent/status", {"status": {"numberUnavailable": 1}})
    lacking = "DaemonSet default/agent has no ready pod on n; ReplicaSet default/web has 1 of 2 pods ready. Mend"
    with pytest.raises(Failure, match=lacking):
        run("serving", api)
    set_ready(api, "web", 2)
    api.change("PATCH", f"{APPS}/daemonsets/agent/status", {"status": {"numberUnavailable": 0}})
    run("serving", api)
    assert workloads.ANNOTATION not in client.get("/api/v1/nodes/n")["metadata"].get("annotations", {})


def test_the_annotations_first_format_opens(api):
    add_workload(api, "ReplicaSet", "stored", replicas=3)
    stored = '{"format": 1, "ready": {"/apis/apps/v1/namespaces/default/replicasets/stored": 2}}'
    api.change("PATCH", "/api/v1/nodes/n", {"metadata": {"annotations": {"boatyard.kube/workloads": stored}}})
    assert list(workloads.lacking(Client(api.access), "n")) == ["ReplicaSet default/stored has 0 of 2 pods ready"]


def build(folder, name, version, more=""):
    tree, package = folder / f"{name}-{version}", folder / f"{name}-{version}.deb"
    control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: a\nDescription: a\n{more}"
    for path, text in {
        "DEBIAN/control": control,
        "DEBIAN/conffiles": f"/{name}.conf\n",
        f"{name}.conf": version,
    }.items():
        (tree / path).parent.mkdir(mode=0o755, parents=True, exist_ok=True)
        (tree / path).write_text(text)
    subprocess.run(["dpkg-deb", "--build", tree, package], check=True, capture_output=True)
    digest = hashlib.sha256(package.read_bytes()).hexdigest()
    return f"{control}Filename: ./{package.name}\nSize: {package.stat().st_size}\nSHA256: {digest}\n\n"


def test_apt_updates_without_a_question_and_removes_nothing(tmp_path, monkeypatch):
    root, source = tmp_path / "root", tmp_path / "source"
    for folder in ("etc/apt/preferences.d", "var/lib/dpkg", "var/lib/apt/lists", "var/cache/apt", "var/log/apt"):
        (root / folder).mkdir(parents=True)
    (root / "etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{source} ./\n")
    config = f'Dir "{root}"; Dir::State::status "{root}/var/lib/dpkg/status"; DPkg::Options {{ "--root={root}"; }};'
    (tmp_path / "apt.conf").write_text(config)
    for name, value in {"APT_CONFIG": tmp_path / "apt.conf", "DPKG_ROOT": root, "DPKG_FORCE": "not-root"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(paths, "STATE", str(tmp_path))
    for name, action in {"app": "--install", "needed": "--install", "rival": "--install", "cut": "--unpack"}.items():
        build(source, name, "1")
        subprocess.run(["dpkg", f"--root={root}", action, source / f"{name}-1.deb"], check=True, capture_output=True)
    # Nothing below may reach this machine's own packages.
    assert subprocess.check_output(["dpkg", "--get-selections"], text=True).split()[::2] == [
        "app",
        "cut",
        "needed",
        "rival",
    ]
    (root / "app.conf").write_text("edited")
    newer = [("app", "2", "Depends: kernel\n"), ("kernel", "1"), ("rival", "2", "Conflicts: needed\n")]
    (source / "Packages").write_text("".join(build(source, *package) for package in newer))

    warnings = set()

    def update(check_mode):
        return host.update(host.Request("apt", update_packages=True), Changes(check_mode), warnings.add)["packages"]

    assert update(check_mode=True) == ["app", "cut", "kernel"]
    assert (list((root / "var/lib/apt/lists").iterdir()), (root / "kernel.conf").exists()) == ([], False)
    assert update(check_mode=False) == ["app", "cut", "kernel"]
    assert [(root / f"{name}.conf").read_text() for name in ("app", "kernel", "rival")] == ["edited", "1", "1"]
    assert update(check_mode=False) == []
    assert warnings == {"apt keeps back the updates of rival; `apt-get install --simulate NAME` tells why"}
    (root / "etc/apt/sources.list").write_text(f"deb [trusted=yes] http://127.0.0.1:{free_port()} ./\n")
    (root / "etc/apt/apt.conf").write_text('Acquire::Retries "0"; Acquire::http::Proxy "DIRECT";')
    with pytest.raises(Failure, match="the updates are not known"):
        update(check_mode=False)
