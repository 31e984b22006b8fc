"""Time and memory of discovery, listing and pruning, each beside a tenth of the load.

A loopback server stands in for the API's paged lists, since a real API server takes minutes to admit 20,000 Pods.
"""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from ansible_collections.boatyard.kube.plugins.module_utils._oci.manifest import Descriptor
from ansible_collections.boatyard.kube.plugins.module_utils._store import record as records
from ansible_collections.boatyard.kube.plugins.module_utils._store.folder import Folder
from ansible_collections.boatyard.kube.plugins.module_utils._store.store import Store, blob_key, record_key

from tests.integration.images.support import content
from tests.integration.images.support.servers import Handler, serving

from . import image_sets
from .image_sets import Image
from .measure import MOST_MIB, Row, Side, compare
from .processes import peak_memory, play

# Ten times the load, with a tenth for noise.
LINEAR = 11
# On the machine of docs/performance.md, a listing that decodes and sends every export's images takes 7.1 s.
LISTING_SECONDS = 7.1 / 3
IMAGES = 40
REPLICAS = 10


def discovery():
    images, registry = image_sets.small()[:IMAGES], image_sets.registry()
    peaks = []

    def side(folder: Path, kubeconfig: Path, pods: int) -> Side:
        store = folder / "store"
        options = {"base_path": str(store), "kubeconfig": str(kubeconfig), "registries": [registry.entry()]}

        def check() -> None:
            (record,) = Store(Folder(str(store))).records()
            assert sum(len(image.used_by) for image in record.images) == pods // REPLICAS
            shutil.rmtree(store)

        return Side(lambda: peaks.append(play("image_export", options, peak_memory)), after=check)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with _cluster(folder, 20_000, images) as many, _cluster(folder, 2_000, images) as few:
            work = f"Discover and export {IMAGES} images in 20,000 Pods"
            yield compare(work, "2,000 Pods", side(folder, many, 20_000), side(folder, few, 2_000), LINEAR)
            yield Row(f"{work}, peak memory", "", peaks[::2], limit=MOST_MIB, unit="MiB")


def exports():
    with tempfile.TemporaryDirectory() as name:
        many, few = _store(Path(name, "many"), 1000), _store(Path(name, "few"), 100)
        exports = f"1,000 exports of {IMAGES} images"
        for work, options in (
            (f"List {exports}", {}),
            (f"List {exports}, without the images", {"include_images": False}),
        ):
            scaling, memory = _on_stores(work, "image_export_info", options, many, few)
            yield from (scaling, Row(f"{work}, time", "", scaling.ours, limit=LISTING_SECONDS), memory)
        yield from _on_stores(f"Prune {exports}", "image_prune", {"retention": {"max_successful": 3}}, many, few, 3)


def _on_stores(work: str, module: str, options: dict, many: Path, few: Path, left: int | None = None) -> Iterator[Row]:
    peaks = []

    def side(original: Path) -> Side:
        store = original.with_name("copy")

        def check() -> None:
            assert len(list(store.glob("exports/*"))) == (left or len(list(original.glob("exports/*"))))
            shutil.rmtree(store)

        return Side(
            lambda: peaks.append(play(module, {"base_path": str(store), **options}, peak_memory)),
            lambda: shutil.copytree(original, store),
            check,
        )

    yield compare(work, "100 exports", side(many), side(few), LINEAR)
    yield Row(f"{work}, peak memory", "", peaks[::2], limit=MOST_MIB, unit="MiB")


def _store(folder: Path, count: int) -> Path:
    """Nightly exports, each with a new version of one image."""

    def put(key: str, data: bytes) -> None:
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(data)

    def saved(number: int) -> records.SavedImage:
        root, app = content.image(str(number), content.layer(b"base")), f"app-{number % IMAGES}"
        for blob in root.closure():
            put(blob_key(blob.digest), blob.data)
        sizes = {blob.digest: len(blob.data) for blob in root.closure()}
        held = records.Content(Descriptor(root.media_type, root.digest, len(root.data)), sizes)
        user = records.Workload("shop", "Deployment", app)
        return records.SavedImage(f"registry.example.com/shop/{app}:{number}", held, True, (user,))

    versions = [saved(number) for number in range(IMAGES + count)]
    record = records.Record("", "cluster", "", "", ())
    for night in range(count):
        moment = time.time() - (count - night) * 86400
        times = dict.fromkeys(("started_at", "completed_at"), records.timestamp(moment))
        record = replace(record, id=records.new_id(moment, None), images=versions[night : night + IMAGES], **times)
        put(record_key(record.id), records.encode(record))
    Store(Folder(str(folder))).refresh_derived_files()
    return folder


@contextmanager
def _cluster(folder: Path, count: int, images: list[Image]) -> Iterator[Path]:
    """Yields a kubeconfig."""
    pods = [json.dumps(_pod(number, images[number // REPLICAS % len(images)])) for number in range(count)]

    def answer(request: Handler) -> None:
        url = urlsplit(request.path)
        query, items = parse_qs(url.query), pods if url.path == "/api/v1/pods" else []
        start = int(query.get("continue", ["0"])[0])
        end = start + int(query.get("limit", [len(items)])[0])
        metadata = json.dumps({"continue": str(end)} if end < len(items) else {})
        request.reply(200, f'{{"metadata":{metadata},"items":[{",".join(items[start:end])}]}}'.encode())

    with serving(answer) as host:
        kubeconfig = {
            "current-context": "bench",
            "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
            "clusters": [{"name": "bench", "cluster": {"server": f"http://{host}"}}],
            "users": [{"name": "bench", "user": {"token": "bench"}}],
        }
        path = folder / f"kubeconfig-{count}"
        path.write_text(json.dumps(kubeconfig))
        yield path


def _pod(number: int, image: Image) -> dict:
    """About 5 KB, like a real one, most of it in fields that discovery has no use for."""
    host, owner, moment = image_sets.registry().host, f"app-{number // REPLICAS}", "2026-01-01T00:00:00Z"
    variables = [{"name": f"SETTING_{n}", "value": f"value-{number}-{n}"} for n in range(20)]
    fields = {f'k:{{"name":"{variable["name"]}"}}': {".": {}, "f:name": {}, "f:value": {}} for variable in variables}
    conditions = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    status = {
        "name": "app",
        "image": image.at(host),
        "imageID": f"{host}/{image.repository}@{image.manifest['digest']}",
        "state": {"running": {"startedAt": moment}},
    }
    return {
        "metadata": {
            "name": f"{owner}-{number}",
            "namespace": f"team-{number // 200}",
            "creationTimestamp": moment,
            "labels": {"app": owner},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "controller": True}],
            "managedFields": [{"manager": manager, "fieldsV1": fields} for manager in ("controller", "kubelet")],
        },
        "spec": {
            "nodeName": f"node-{number % 200}",
            "containers": [{"name": "app", "image": image.at(host), "env": variables}],
        },
        "status": {
            "phase": "Running",
            "conditions": [{"type": kind, "status": "True", "lastTransitionTime": moment} for kind in conditions],
            "containerStatuses": [status],
        },
    }
