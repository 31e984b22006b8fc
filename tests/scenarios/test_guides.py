"""Every shell command of the README and the guides, run as it is written, on ansible-core 2.22."""

import gzip
import re
import subprocess
from functools import partial

import pytest

from tests import lab
from tests.installed import User, git_url
from tests.lab import controllers

from . import adopting, kubeadm_clusters
from .adoption_runs import assert_is_ours
from .cluster import HOSTS, get, ready_nodes, sudo
from .guides import Folder, blocks
from .recovery import records
from .upgrading import OLD, kubelets

pytestmark = pytest.mark.extended


def guide(name):
    return blocks(f"docs/guides/{name}.md")


def named(*hosts):
    return [f"{host}.example.org" for host in hosts]


def assert_shows_the_summary_of(page, output):
    """The page's sample is the real one, but for the version, the address and the folder."""
    (sample,) = re.findall(r"^```text\n(.*?)^```", (lab.CHECKOUT / page).read_text(), re.M | re.S)
    sample, output = (re.sub(r"\d+(\.\d+){2,3}|/\S*/(?=admin.conf)", "", text) for text in (sample, output))
    assert sample.strip() in output


@pytest.fixture(scope="module")
def first(tarball_user, tmp_path_factory):
    """The folder of the first guide, in which three others go on."""
    lab.fresh(*HOSTS)
    lab.add_kubernetes(OLD["kube_version"])
    return Folder(tarball_user, tmp_path_factory.mktemp("first"), kube_version=OLD["kube_version"])


def test_readme(tmp_path):
    lab.fresh(*HOSTS)
    source, checkout, home = (tmp_path / name for name in ("source", "checkout", "home"))
    home.mkdir()
    subprocess.run(["git", "clone", "--quiet", git_url(source).removeprefix("git+"), checkout], check=True)
    # The commands of make would start a lab of their own. CI runs `make test`.
    commands = [block for block in blocks("README.md") if not block.text.startswith("make ")]
    output = Folder(User(controllers.controller("2.22"), home), checkout).follow(commands)
    assert ready_nodes() == named(*HOSTS)
    assert "coredns" in (home / "cluster-images/index.json").read_text()
    assert_shows_the_summary_of("README.md", output)


def test_cloud_nodes_on_that_cluster(tarball_user, tmp_path):
    folder = Folder(tarball_user, tmp_path)
    output = folder.follow([*guide("first-cluster")[:2], *guide("cloud-nodes")])
    assert "\n#cloud-config\n" in output
    assert "bootstrap-token-" in output
    assert gzip.decompress((tmp_path / "web-pool.gz").read_bytes()).startswith(b"#cloud-config")


def test_first_cluster(first):
    output = first.follow(guide("first-cluster"))
    assert "\nHello\n" in output
    assert "--event-ttl=2h" in sudo("cp1", "systemctl", "cat", "kube-apiserver")
    assert_shows_the_summary_of("docs/guides/first-cluster.md", output)


def test_upkeep(first):
    authority = sudo("cp1", "cat", "/etc/kubernetes/pki/ca.crt")
    output = first.follow(guide("upkeep"), {"Add a host": partial(lab.up, "node3")})
    assert "node3.example.org" in output
    assert kubelets() == dict.fromkeys(named(*HOSTS), lab.KUBE_VERSION)
    assert sudo("cp1", "cat", "/etc/kubernetes/pki/ca.crt") != authority
    lab.discard("node3")


def test_images(first):
    first.follow(guide("images"))
    assert [len(records(first.path / store)) for store in ("images", "system-images", "second-copy")] == [1, 1, 1]
    assert "3.10.1" in lab.run("crane", "ls", "--insecure", f"{lab.REGISTRY}/rescue/pause").stdout


def test_backup(first):
    first.follow(guide("backup"), {"Restore onto new hosts": partial(lab.fresh, "cp2", "node3")})
    assert sorted(node["metadata"]["name"] for node in get("nodes", host="cp2")["items"]) == named("cp2", "node3")
    assert get("configmap", "opening-hours", host="cp2")["data"] == {"monday": "9-17"}


def test_production(tarball_user, tmp_path):
    lab.fresh("cp1", "cp2", "cp3", "node1")
    output = Folder(tarball_user, tmp_path).follow(guide("production"))
    assert "https://192.168.77.250:6443" in output
    assert ("\nyes\n" in output, "No problems." in output) == (True, True)


def test_adoption(tarball_user, tmp_path):
    kubeadm_clusters.build_with_one_worker()
    adopting.start_workload()
    before = get("nodes")["items"]
    output = Folder(tarball_user, tmp_path, containerd_registries=[]).follow(guide("adoption"))
    assert "none restarted" in output
    assert [node["metadata"]["uid"] for node in get("nodes")["items"]] == [node["metadata"]["uid"] for node in before]
    assert_is_ours()


def test_air_gap(tarball_user, tmp_path):
    lab.fresh("cp1", "node1")
    Folder(tarball_user, tmp_path).follow(guide("air-gap"))
    assert ready_nodes() == named("cp1", "node1")
    assert "busybox:1.37" in sudo("node1", "ctr", "-n", "k8s.io", "images", "list", "--quiet")


def test_awx(tarball_user, tmp_path):
    output = Folder(tarball_user, tmp_path).follow(guide("awx"))
    assert output.count("playbook: project/playbooks/") == len(list(lab.CHECKOUT.glob("playbooks/*.yml")))

    # The build needs a container engine and a public image, so only its step that installs the collection runs.
    project, home = tmp_path / "project", tmp_path / "home"
    home.mkdir()
    builder = User(controllers.packagers(), home)
    repository = git_url(tmp_path / "source").removeprefix("git+")
    builder.run("git", "config", "--global", f"url.{repository}.insteadOf", "https://git.example.org/boatyard/kube.git")
    builder.run("ansible-builder", "create", "--output-filename=Containerfile", cwd=project)
    steps = (project / "context/Containerfile").read_text()
    assert steps.index("AS galaxy") < steps.index("install -y git-core") < steps.index("ansible-galaxy collection")
    install = ("ansible-galaxy", "collection", "install", "-r", "requirements.yml")
    builder.run("unshare", "--net", *install, cwd=project / "context/_build")
    assert (builder.collections / "ansible_collections/boatyard/kube/playbooks/bootstrap.yml").is_file()
