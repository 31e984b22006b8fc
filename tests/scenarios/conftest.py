import pytest

from tests.installed import User, git_url, tarball
from tests.lab import controllers


@pytest.fixture(scope="session")
def users(tmp_path_factory):
    """By the series of their ansible-core."""
    sources = {"2.19": git_url(tmp_path_factory.mktemp("git")), "2.22": tarball(tmp_path_factory.mktemp("dist"))}
    return {
        core: User(controllers.controller(core), tmp_path_factory.mktemp("home")).install(source)
        for core, source in sources.items()
    }
