"""Exports and restores beside crane and skopeo, against docker-registry with TLS and MinIO on loopback.

Each side starts with an empty target and nothing left to write back, and what it made is checked afterwards.
A row has no target where Ansible's own start-up decides the ratio.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from boto3.s3.transfer import TransferConfig, create_transfer_manager

from tests import lab
from tests.integration.images.support.registry import docker_registry
from tests.integration.images.support.s3 import minio_server

from . import image_sets, images_scale
from .delay import delayed
from .image_sets import Image
from .measure import MIB, Row, Side, compare
from .processes import play, run

CRANE_PULL = "crane pull --format oci"


def large():
    yield _beside_crane("Export 40 images, 2 GiB", image_sets.large(), image_sets.registry().host, None)


def small():
    yield _beside_crane("Export 300 small images", image_sets.small(), image_sets.registry().host, None)


def many():
    yield _beside_crane("Export 3,000 small images", image_sets.many(), image_sets.registry().host, 1 / 1.5)


def referrers():
    work = "Export 300 small images, looking for referrers (the default)"
    yield _beside_crane(work, image_sets.small(), image_sets.registry().host, None, referrers=True)


def distant():
    with delayed(image_sets.registry().host, 0.020) as host:
        yield _beside_crane("Export 300 small images, 20 ms round trip", image_sets.small(), host, 1 / 10)


def archives():
    images, host = image_sets.compressed(), image_sets.registry().host
    ours, theirs = [], []
    with _scratch() as folder:
        target = folder / "target"

        def copy_all() -> None:
            target.mkdir()
            with ThreadPoolExecutor(5) as pool:
                list(pool.map(copy, images, range(len(images))))

        def copy(image: Image, number: int) -> None:
            _skopeo(image.at(host), f"docker-archive:{target}/{number}.tar:{image.at(host)}")

        def exported() -> None:
            _check_layout(target, images)
            ours.append(_space(target))

        work, beside = "40 images with compressed layers", "skopeo copy to an archive each, five at once"
        yield compare(
            f"Export {work}",
            beside,
            Side(lambda: _export(images, host, base_path=str(target)), _emptying(target), exported),
            Side(copy_all, _emptying(target), lambda: theirs.append(_space(target))),
            None,
        )
        yield Row(f"Space for {work}", beside, ours, theirs, 1 / 10, "MiB")


def minio():
    images, host = image_sets.large(), image_sets.registry().host
    with _scratch() as folder, ExitStack() as servers:
        layout, bucket = folder / "layout", None

        def prepare() -> None:
            nonlocal bucket
            servers.close()
            _emptying(layout, folder / "minio")()
            bucket = servers.enter_context(minio_server(folder / "minio")).new_bucket()

        def copy_and_upload() -> None:
            # One at a time: each rewrites the layout's index, and skips the layers that are there.
            for image in images:
                _skopeo(image.at(host), f"oci:{layout}:{image.repository}")
            files = [path for path in layout.rglob("*") if path.is_file()]
            with create_transfer_manager(bucket.server.client, TransferConfig()) as manager:
                for upload in [manager.upload(str(f), bucket.name, f"images/{f.relative_to(layout)}") for f in files]:
                    upload.result()

        def check() -> None:
            assert {f"sha256:{key.rpartition('/')[2]}" for key in bucket.keys("images/blobs/")} == _digests(images)

        yield compare(
            "Export 40 images, 2 GiB, to MinIO",
            "skopeo to a folder, then boto3",
            Side(lambda: _export(images, host, base_path="images", storage=bucket.storage()), prepare, check),
            Side(copy_and_upload, prepare, check),
            1 / 1.3,
        )


def restore():
    images = image_sets.compressed()
    with _scratch() as folder, ExitStack() as servers:
        store, storage, target = folder / "store", folder / "registry", None
        _export(images, image_sets.registry().host, base_path=str(store))
        layouts = [_layout_of(image, folder / str(number)) for number, image in enumerate(images)]

        def prepare() -> None:
            nonlocal target
            servers.close()
            _emptying(storage)()
            target = servers.enter_context(docker_registry(folder, storage))

        def ours() -> None:
            play("image_restore", {"base_path": str(store), "registry": target.host, "registries": [target.entry()]})

        def theirs() -> None:
            for image, layout in zip(images, layouts, strict=True):
                _crane("push", layout, image.at(target.host))

        def check() -> None:
            tagged = {link.read_text() for link in storage.rglob("tags/1/current/link")}
            assert tagged == {image.manifest["digest"] for image in images}

        work = "Restore 40 images with compressed layers to an empty registry"
        yield compare(work, "crane push of each", Side(ours, prepare, check), Side(theirs, prepare, check), 1)


def _beside_crane(work: str, images: list[Image], host: str, limit: float | None, **options) -> Row:
    with _scratch() as folder:
        target = folder / "target"
        around = _emptying(target), lambda: _check_layout(target, images)
        ours = Side(lambda: _export(images, host, base_path=str(target), **options), *around)
        theirs = Side(lambda: _crane("pull", "--format", "oci", *(i.at(host) for i in images), target), *around)
        return compare(work, CRANE_PULL, ours, theirs, limit)


def _export(images: list[Image], host: str, **options) -> None:
    source = {
        "additional_images": [image.at(host) for image in images],
        "registries": [image_sets.registry().entry(host=host)],
    }
    play("image_export", {"discover": False, "referrers": False, **source, **options})


def _crane(*arguments: object) -> None:
    run(lab.tool("crane"), *arguments, SSL_CERT_FILE=str(lab.CA_CERT))


def _skopeo(reference: str, target: str) -> None:
    command = lab.tool("skopeo"), "--insecure-policy", "copy", "--quiet", f"docker://{reference}", target
    run(*command, SSL_CERT_FILE=str(lab.CA_CERT))


def _layout_of(image: Image, folder: Path) -> Path:
    (folder / "blobs/sha256").mkdir(parents=True)
    for digest in image.digests:
        os.link(image_sets.blob_path(digest), folder / "blobs" / digest.replace(":", "/"))
    (folder / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [image.manifest]}))
    return folder


def _digests(images: list[Image]) -> set[str]:
    return {digest for image in images for digest in image.digests}


def _check_layout(folder: Path, images: list[Image]) -> None:
    found = {f"sha256:{path.name}": path.stat().st_size for path in folder.glob("blobs/sha256/*")}
    assert found == {digest: image_sets.blob_path(digest).stat().st_size for digest in _digests(images)}


def _space(folder: Path) -> float:
    return round(sum(path.stat().st_blocks for path in folder.rglob("*")) * 512 / MIB, 1)


def _emptying(*folders: Path) -> Callable[[], None]:
    def empty() -> None:
        for folder in filter(Path.exists, folders):
            shutil.rmtree(folder)
        # Or the next fsync would pay for what the other side has left in the page cache.
        os.sync()

    return empty


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="boatyard-bench-") as folder:
        yield Path(folder)


BENCHMARKS = {
    "large": large,
    "small": small,
    "many": many,
    "referrers": referrers,
    "distant": distant,
    "archives": archives,
    "minio": minio,
    "restore": restore,
    "discovery": images_scale.discovery,
    "exports": images_scale.exports,
}
