"""Which part of an image a node gets."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._images.load.selection import NotForNode, select
from ansible_collections.boatyard.kube.plugins.module_utils._images.restore.source import Source
from ansible_collections.boatyard.kube.plugins.module_utils._oci.manifest import Descriptor
from ansible_collections.boatyard.kube.plugins.module_utils._store.folder import Folder
from ansible_collections.boatyard.kube.plugins.module_utils._store.record import Content

from tests.integration.images.support.content import OCI, Blob, digests, image, index, manifest


def built_for(platform):
    made = image(platform)
    fields = dict(zip(("os", "architecture", "variant"), platform.split("/")))
    return Blob(made.media_type, made.data, made.parts, {"platform": fields})


@pytest.fixture
def choose(tmp_path):
    def run(root, machine, without=()):
        backend, saved = Folder(str(tmp_path)), [blob for blob in root.closure() if blob not in without]
        for blob in saved:
            backend.write(f"blobs/{blob.digest.replace(':', '/')}", [blob.data], len(blob.data))
        descriptor = Descriptor(root.media_type, root.digest, len(root.data))
        content = Content(descriptor, {blob.digest: len(blob.data) for blob in saved})
        chosen = select(descriptor, content, Source(backend), machine)
        return chosen.platform, {blob.digest for blob in chosen.blobs}

    return run


@pytest.mark.parametrize(
    ("machine", "offered", "platform"),
    [
        ("x86_64", "linux/amd64 linux/386 linux/amd64/v3 windows/amd64 unknown/unknown", "linux/amd64"),
        ("x86_64", "linux/386 linux/arm64", "linux/386"),
        ("aarch64", "linux/arm64/v8 linux/arm/v7 linux/amd64", "linux/arm64"),
        ("aarch64", "linux/arm linux/arm/v6", "linux/arm/v7"),
        ("armv7l", "linux/arm/7 linux/arm/v6", "linux/arm/v7"),
        ("aarch64", "linux/arm64/8 linux/arm/v7", "linux/arm64"),
        ("armv6l", "linux/arm/v6 linux/arm/v7 linux/arm/v5", "linux/arm/v6"),
    ],
)
def test_the_best_platform_and_nothing_else(choose, machine, offered, platform):
    best, *others = map(built_for, offered.split())
    root = index(*others, best)
    assert choose(root, machine) == (platform, {root.digest, *digests(best)})


def test_an_index_within_an_index(choose):
    here = built_for("linux/amd64")
    inner = index(built_for("linux/arm64"), here)
    root = index(inner)
    assert choose(root, "x86_64") == ("linux/amd64", {root.digest, inner.digest, *digests(here)})


def test_what_a_node_cannot_run(choose):
    here, config = built_for("linux/amd64"), Blob("application/vnd.example", b"{}")
    with pytest.raises(NotForNode, match="it is for linux/arm64"):
        choose(image("a", arch="arm64"), "x86_64")
    with pytest.raises(NotForNode, match="artifact"):
        choose(manifest(f"{OCI}.manifest.v1+json", [config], config=config.descriptor), "x86_64")
    with pytest.raises(NotForNode, match="saved without linux/amd64"):
        choose(index(built_for("linux/386"), here), "x86_64", without=here.closure())
