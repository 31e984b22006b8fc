"""Every test file brings up its own hosts, so it runs alone. The tests of one file run in order."""

import collections
from contextlib import closing

import pytest

from tests.installed import User, git_url, tarball
from tests.lab import controllers, network

from . import playbooks
from .recovery import Drill

_failed = {}
_seconds = collections.Counter()


@pytest.fixture(scope="session", autouse=True)
def _session(tmp_path_factory):
    if not network.is_inside():
        pytest.exit("scenarios run in the lab's network: use `make scenario S=NAME`, or `tests/lab/lab run pytest`", 2)
    playbooks.shared_payloads = tmp_path_factory.mktemp("payloads")


@pytest.fixture(scope="session")
def tarball_user(tmp_path_factory):
    """Has ansible-core 2.22, and the collection from its tarball."""
    source = tarball(tmp_path_factory.mktemp("dist"))
    return User(controllers.controller("2.22"), tmp_path_factory.mktemp("home")).install(source)


@pytest.fixture(scope="session")
def git_user(tmp_path_factory):
    """Has ansible-core 2.19, and the collection from a git URL."""
    source = git_url(tmp_path_factory.mktemp("git"))
    return User(controllers.controller("2.19"), tmp_path_factory.mktemp("home")).install(source)


@pytest.fixture(scope="module")
def drill(tmp_path_factory):
    with closing(Drill(tmp_path_factory)) as made:
        yield made


def pytest_runtest_setup(item):
    if cause := _failed.get(item.location[0]):
        pytest.skip(f"{cause} failed, and left the file's hosts in an unknown state")


def pytest_runtest_logreport(report):
    file, _, name = report.location
    _seconds[file] += report.duration
    if report.failed:
        _failed.setdefault(file, name)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("time by file")
    for file, seconds in _seconds.most_common():
        terminalreporter.line(f"{seconds:4.0f}s {file}")
