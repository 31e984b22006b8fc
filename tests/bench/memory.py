"""Peak memory of image_export and image_export_info with an S3 store.

Each module runs as a process of its own, against MinIO and a loopback registry whose layers are made on the fly.
"""

import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.integration.images.support.content import OCI, Blob
from tests.integration.images.support.s3 import minio_server
from tests.integration.images.support.servers import Handler, serving

from .measure import MIB, MOST_MIB, Row
from .processes import peak_memory

BLOCK = os.urandom(MIB)


class Registry:
    def __init__(self) -> None:
        self._small: dict[str, Blob] = {}
        self._layers: dict[str, tuple[str, int]] = {}

    def add(self, tag: str, mebibytes: int) -> None:
        hasher = hashlib.sha256()
        for chunk in _layer(tag, mebibytes):
            hasher.update(chunk)
        digest = f"sha256:{hasher.hexdigest()}"
        self._layers[digest] = tag, mebibytes
        config = Blob(f"{OCI}.config.v1+json", b"{}")
        layer = {"mediaType": f"{OCI}.layer.v1.tar", "digest": digest, "size": mebibytes * MIB}
        document = {"schemaVersion": 2, "config": config.descriptor, "layers": [layer]}
        manifest = Blob(f"{OCI}.manifest.v1+json", json.dumps(document).encode())
        self._small |= {tag: manifest, manifest.digest: manifest, config.digest: config}

    def answer(self, request: Handler) -> None:
        name = request.path.rpartition("/")[2]
        if name in self._layers:
            request.reply(200, headers={"Content-Length": self._layers[name][1] * MIB})
            request.wfile.writelines(_layer(*self._layers[name]))
        elif blob := self._small.get(name):
            request.reply(200, blob.data, {"Content-Type": blob.media_type, "Docker-Content-Digest": blob.digest})
        else:
            request.reply(404)


def _layer(tag: str, mebibytes: int) -> Iterator[bytes]:
    yield tag.encode().ljust(MIB)
    yield from [BLOCK] * (mebibytes - 1)


def _peak(work: str, module: str, arguments: dict) -> Row:
    command = sys.executable, "-m", f"ansible_collections.boatyard.kube.plugins.modules.{module}"
    peak = peak_memory(*command, stdin=json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))
    return Row(f"{work}, peak memory", "", [peak], limit=MOST_MIB, unit="MiB")


def s3():
    registry = Registry()
    with tempfile.TemporaryDirectory() as folder, minio_server(Path(folder)) as minio, serving(registry.answer) as host:
        for count, mebibytes in ((100, 20), (1, 5120)):
            tags = [f"{mebibytes}-{number}" for number in range(count)]
            for tag in tags:
                registry.add(tag, mebibytes)
            store = {"base_path": "bench", "storage": minio.new_bucket().storage()}
            export = {
                "discover": False,
                "referrers": False,
                "max_concurrent_jobs": 100,
                "additional_images": [f"{host}/bench:{tag}" for tag in tags],
                "registries": [{"host": host, "plain_http": True}],
            }
            yield _peak(f"Export {count} x {mebibytes} MiB to S3", "image_export", store | export)
            yield _peak(f"Verify {count} x {mebibytes} MiB in S3", "image_export_info", store | {"verify": True})


BENCHMARKS = {"s3": s3}
