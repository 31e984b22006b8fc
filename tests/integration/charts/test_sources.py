"""Charts from a repository, a registry, a mirror, a proxy and kube_artifact_dir. All of them are on loopback."""

import base64
import hashlib
import re
import shutil
import ssl
from urllib.parse import urlsplit

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._components import cilium

from tests import charts, lab
from tests.integration.charts.support import helm
from tests.integration.images.support.registry import HTPASSWD, PASSWORD, USERNAME, docker_registry
from tests.integration.images.support.servers import free_port, serving
from tests.leaks import assert_hidden

LOGIN = {"username": USERNAME, "password": PASSWORD}


@pytest.fixture(scope="module")
def packages(helm_home, tmp_path_factory):
    """A chart repository's files."""
    folder = tmp_path_factory.mktemp("repository")
    for version in ("1.0.0", "1.1.0"):
        helm(helm_home, "package", charts.shop(tmp_path_factory.mktemp("chart"), version), "-d", folder)
    helm(helm_home, "repo", "index", folder)
    return folder


def answering(folder, asked, login=""):
    def answer(request):
        asked.append(request.path)
        path = folder / urlsplit(request.path).path.rpartition("/")[2]
        if login and request.headers.get("Authorization") != f"Basic {base64.b64encode(login.encode()).decode()}":
            return request.reply(401)
        return request.reply(*((200, path.read_bytes()) if path.is_file() else (404,)))

    return answer


@pytest.fixture(scope="module")
def registry(helm_home, packages, tmp_path_factory):
    """A registry that wants a login, and the digest of its chart."""
    folder = tmp_path_factory.mktemp("registry")
    (folder / "htpasswd").write_text(HTPASSWD)
    auth = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
    with docker_registry(folder, folder / "storage", auth) as started:
        flags = [f"--ca-file={lab.CA_CERT}", f"--username={USERNAME}", f"--password={PASSWORD}"]
        helm(helm_home, "push", packages / "shop-1.0.0.tgz", f"oci://{started.host}/charts", *flags)
        (link,) = folder.glob("storage/**/tags/1.0.0/current/link")
        yield started, link.read_text()


def closed_address():
    return f"127.0.0.1:{free_port()}"


def test_a_repository_with_a_login_and_a_ca_is_asked_only_for_a_change(cluster, packages):
    tls, asked = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(lab.SERVER_CERT, lab.SERVER_KEY)
    with serving(answering(packages, asked, f"{USERNAME}:{PASSWORD}"), tls) as host:
        entry = {"chart": "shop", "repo": f"https://{host}/", "version": "1.0.0", "ca_cert": lab.CA_CERT.read_text()}
        assert "certificate" in cluster.attempt({"shop": {**entry, **LOGIN, "ca_cert": None}}).error
        wrong = cluster.attempt({"shop": {**entry, "repo": f"https://{USERNAME}:wrong-Xq7vTz@{host}"}})
        assert "401" in wrong.error
        assert_hidden(wrong.text, "wrong-Xq7vTz")
        assert "9.9.9" in cluster.attempt({"shop": {**entry, **LOGIN, "version": "9.9.9"}}, check_mode=True).error
        assert cluster.history() == []

        cluster.run({"shop": {**entry, **LOGIN}})
        asked.clear()
        assert (cluster.run({"shop": {**entry, **LOGIN}}).result["changed"], asked) == (False, [])

        cluster.run({"shop": {**entry, **LOGIN, "version": None, "values": {"greeting": "ahoy"}}})
        assert cluster.data() == {"greeting": "ahoy", "version": "1.0.0"}
        newer = {**entry, **LOGIN, "version": "v1.1.0", "ca_cert": None, "validate_certs": False}
        assert "from shop 1.0.0 to shop v1.1.0" in cluster.run({"shop": newer}).actions[0]
        assert not cluster.run({"shop": newer, "latest": {**newer, "version": None}}).error
        assert [cluster.data(name)["version"] for name in ("shop", "latest")] == ["1.1.0", "1.1.0"]
        assert cluster.history() == ["superseded", "superseded", "deployed"]


def test_a_registry_takes_the_releases_login_or_containerds(cluster, registry):
    server, digest = registry
    entry = {"chart": f"oci://{server.host}/charts/shop", "version": "1.0.0", "ca_cert": str(lab.CA_CERT)}
    wrong = cluster.attempt({"shop": {**entry, **LOGIN, "password": "wrong-Xq7vTz"}})
    assert re.search("401|[Uu]nauthorized", wrong.error)
    assert_hidden(wrong.text, "wrong-Xq7vTz")

    wanted = {"shop": {**entry, **LOGIN}, "pinned": {**entry, **LOGIN, "chart": f"{entry['chart']}@{digest}"}}
    wanted["pinned"]["version"] = None
    assert_hidden(cluster.run(wanted).text, PASSWORD)
    wanted["shared"] = {"chart": "shop", "repo": f"oci://{server.host}/charts"}
    cluster.run(wanted, containerd_registries=[server.entry(**LOGIN)])
    assert [cluster.history(name) for name in wanted] == [["deployed"]] * 3


def test_a_registry_with_plain_http_is_used_only_when_that_is_asked_for(cluster, packages, tmp_path):
    (tmp_path / "htpasswd").write_text(HTPASSWD)
    auth = {"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}
    with docker_registry(tmp_path, tmp_path / "storage", auth, plain_http=True) as server:
        flags = ["--plain-http", f"--username={USERNAME}", f"--password={PASSWORD}"]
        cluster.helm("push", packages / "shop-1.0.0.tgz", f"oci://{server.host}/charts", *flags)
        entry = {"chart": f"oci://{server.host}/charts/shop", "version": "1.0.0"}
        assert "set plain_http" in cluster.attempt({"shop": {**entry, **LOGIN}}).error
        wanted = {"shop": {**entry, **LOGIN, "plain_http": True}}
        cluster.run(wanted)
        wanted["shared"] = entry
        cluster.run(wanted, containerd_registries=[{"host": server.host, "plain_http": True, **LOGIN}])
        wanted["mirrored"] = {**entry, "chart": f"oci://{closed_address()}/charts/shop"}
        login = [{"host": server.host, **LOGIN}]
        cluster.run(wanted, containerd_mirror=f"http://{server.host}", containerd_registries=login)
    assert [cluster.history(name) for name in wanted] == [["deployed"]] * 3


@pytest.mark.parametrize("place", ["repository", "kube_artifact_mirror", "kube_artifact_dir"])
def test_cilium_keeps_its_version_when_the_default_moves(cluster, packages, tmp_path, monkeypatch, place):
    with serving(answering(packages, [])) as host:
        origin = host if place == "repository" else closed_address()
        variables = {
            "kube_network": "cilium",
            "network_cilium_chart": "shop",
            "network_cilium_repo": f"http://{origin}",
        }
        shutil.copytree(packages, tmp_path / origin)
        places = {"kube_artifact_mirror": f"http://{host}", "kube_artifact_dir": str(tmp_path)}
        variables |= {place: places[place]} if place in places else {}
        cluster.namespace = "kube-system"
        monkeypatch.setattr(cilium, "VERSION", "1.0.0")
        cluster.run({}, **variables)
        monkeypatch.setattr(cilium, "VERSION", "1.1.0")
        assert not cluster.run({}, **variables).result["changed"]

        variables["network_cilium_values"] = {"greeting": "ahoy"}
        wrong = {f"{origin}/shop-1.0.0.tgz": "0" * 64}
        if place != "kube_artifact_dir":
            assert "wrong checksum" in cluster.attempt({}, **variables, kube_artifact_checksums=wrong).error
        cluster.run({}, **variables)
        assert cluster.data("cilium") == {"greeting": "ahoy", "version": "1.0.0"}
        cluster.run({}, **variables, network_cilium_version="1.1.0")
        assert cluster.data("cilium")["version"] == "1.1.0"
    cluster.run({})


def test_a_registrys_mirror_is_asked_first(cluster, registry):
    server, origin = registry[0], closed_address()
    registries = [{"host": origin, "mirror": [closed_address(), f"{server.host}/charts"]}, server.entry(**LOGIN)]
    cluster.run({"shop": {"chart": f"oci://{origin}/shop", "version": "1.0.0"}}, containerd_registries=registries)
    assert cluster.data()["version"] == "1.0.0"


def test_the_artifact_mirror_serves_a_chart_whose_checksum_is_checked(cluster, files, packages):
    origin, (folder, url) = closed_address(), files
    wanted = {"shop": {"chart": "shop", "repo": f"https://{origin}/stable", "version": "1.0.0"}}
    source, mirror = f"{origin}/stable/shop-1.0.0.tgz", {"kube_artifact_mirror": f"{url}/mirror"}
    lacking = cluster.attempt(wanted, **mirror).error
    assert [f"{url}/mirror/{source}" in lacking, "connection refused" in lacking] == [True, True]

    shutil.copytree(packages, (folder / "mirror" / source).parent)
    assert "wrong checksum" in cluster.attempt(wanted, **mirror, kube_artifact_checksums={source: "0" * 64}).error
    sha256 = hashlib.sha256((packages / "shop-1.0.0.tgz").read_bytes()).hexdigest()
    cluster.run(wanted, **mirror, kube_artifact_checksums={source: sha256})
    assert cluster.history() == ["deployed"]
    assert not cluster.run(wanted).result["changed"]


def test_the_artifact_folder_serves_a_chart_across_an_air_gap(cluster, packages, tmp_path):
    origin = closed_address()
    wanted = {"shop": {"chart": f"oci://{origin}/charts/shop", "version": "1.1.0"}}
    folder = {"kube_artifact_dir": str(tmp_path)}
    assert (
        f"kube_artifact_dir lacks {tmp_path}/{origin}/charts/shop-1.1.0.tgz" in cluster.attempt(wanted, **folder).error
    )
    shutil.copytree(packages, tmp_path / origin / "charts")
    cluster.run(wanted, **folder)
    assert cluster.data()["version"] == "1.1.0"


def test_a_repository_is_reached_through_the_proxy(cluster, packages):
    asked = []
    with serving(answering(packages, asked)) as proxy:
        # Helm uses no proxy for loopback, so the repository has a name that only the test's proxy serves.
        wanted = {"shop": {"chart": "shop", "repo": "http://charts.test", "version": "1.0.0"}}
        cluster.run(wanted, kube_http_proxy=f"http://{proxy}")
    assert asked == ["http://charts.test/index.yaml", "http://charts.test/shop-1.0.0.tgz"]
    assert cluster.history() == ["deployed"]


def test_helm_is_checked_like_any_other_release(cluster, files, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "RELEASES", str(tmp_path / "releases"))
    source, mirror = f"get.helm.sh/helm-v4.2.0-linux-{lab.ARCH}.tar.gz", {"kube_artifact_mirror": f"{files[1]}/mirror"}
    assert "install Helm release" in cluster.run(shop(), check_mode=True, **mirror).actions[-1]
    assert "wrong checksum" in cluster.attempt(shop(), **mirror, kube_artifact_checksums={source: "0" * 64}).error
    assert cluster.attempt(shop(), kube_artifact_dir=str(tmp_path)).result["wanted"] == [source, f"{source}.sha256sum"]
    assert (list(tmp_path.glob("releases/**/bin/helm")), cluster.history()) == ([], [])
