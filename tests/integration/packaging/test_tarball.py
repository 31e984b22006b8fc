"""The tarball, as Galaxy, ansible-builder and antsibull-docs take it. None of them is let near a network."""

import re
import tarfile
from pathlib import Path

import pytest

from tests import leaks
from tests.installed import User, git_url, tarball
from tests.lab import controllers

OFFLINE = ("unshare", "--net")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return tarball(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def user(built, tmp_path_factory):
    return User(controllers.packagers(), tmp_path_factory.mktemp("home")).install(built)


def test_it_holds_no_lab_file_or_key(built):
    with tarfile.open(built) as archive:
        contents = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    folders = {name.partition("/")[0] for name in contents if "/" in name}
    assert folders == {"changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles"}
    # Some code looks for a key's last words, which are no key when a quote follows them.
    texts = {
        name: content.decode("latin-1").replace(f'"{leaks.PRIVATE_KEY}"', "") for name, content in contents.items()
    }
    assert [name for name, text in texts.items() if leaks.found(text)] == []
    assert [name for name in contents if name.endswith(".pyc")] == []


def test_a_git_url_and_the_tarball_install_the_same_files(user, tmp_path_factory):
    """So each core needs to be tried with only one of them."""

    def installed(owner):
        root = owner.collections / "ansible_collections/boatyard/kube"
        found = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".pyc")
        # The two lists of contents are ansible-galaxy's own.
        return {path.relative_to(root): path.read_bytes() for path in found if path.stem not in ("FILES", "MANIFEST")}

    other = User(controllers.packagers(), tmp_path_factory.mktemp("home"))
    from_git, from_tarball = installed(other.install(git_url(tmp_path_factory.mktemp("git")))), installed(user)
    assert Path("playbooks/bootstrap.yml") in from_git
    assert [name for name in from_git | from_tarball if from_git.get(name) != from_tarball.get(name)] == []


def test_galaxys_importer_takes_it(built, user):
    # `make lint` has run ansible-lint and ruff, and ansible-test would download.
    skipped = "".join(f"{name} = False\n" for name in ("RUN_ANSIBLE_LINT", "RUN_FLAKE8", "RUN_ANSIBLE_TEST"))
    (user.home / "importer.cfg").write_text(f"[galaxy-importer]\n{skipped}")
    output = user.run(*OFFLINE, "python", "-m", "galaxy_importer.main", built, GALAXY_IMPORTER_CONFIG="importer.cfg")
    assert "Importer processing completed successfully" in output
    assert re.findall(r"^(?:ERROR|WARNING).*", output, re.M) == []


def test_ansible_builder_finds_the_requirements(user):
    output = user.run(*OFFLINE, "ansible-builder", "introspect", user.collections)
    for name in ("boto3", "kubernetes", "urllib3", "openssh-clients"):
        assert re.search(f"{name}.*# from collection boatyard.kube", output)


def test_antsibull_docs_makes_the_reference(user):
    installed, dest = user.collections / "ansible_collections/boatyard/kube", user.home / "reference"
    dest.mkdir(mode=0o700)
    options = ("--use-current", "--squash-hierarchy", "--fail-on-error", "--dest-dir", dest)
    user.run(*OFFLINE, "antsibull-docs", "collection", *options, "boatyard.kube")
    modules = {f"{path.stem}_module.rst" for path in installed.glob("plugins/modules/*.py")}
    roles = {f"{path.name}_role.rst" for path in installed.glob("roles/*")}
    assert modules | roles <= {path.name for path in dest.iterdir()}
