"""The collection, installed from its tarball on the newest ansible-core."""

from . import readme


def test_it_builds_a_cluster_and_exports_its_images(tarball_user):
    readme.assert_builds_a_cluster_and_exports_its_images(tarball_user, "2.22")
