"""What an export fetches at once, and only once."""

import threading

from tests.integration.images.support.content import image
from tests.integration.images.support.scripted import BIG, GET_BIG


def test_a_shared_layer_is_fetched_once_and_a_rerun_downloads_nothing(export, scripted):
    names = [scripted.add(f"app{n}:1", image(str(n), BIG)) for n in range(8)]
    options = {"registries": [{"host": scripted.host, "plain_http": True}], "referrers": False}
    export(*names, **options)
    assert len(scripted.seen(GET_BIG)) == 1
    scripted.requests.clear()
    export(*names, **options)
    assert [method for method, *_ in scripted.requests] == ["HEAD"] * 8


def test_images_are_copied_at_once(export, scripted):
    together = threading.Barrier(3, timeout=30)
    images = [image(str(n)) for n in range(3)]
    # Waiting images fetch their manifests too, so only layers show how many images are being copied.
    for one in images:
        scripted.on(f"GET .*{one.parts[-1].digest}", lambda request: (together.wait(), scripted.serve(request)))
    names = [scripted.add(f"app{n}:1", one) for n, one in enumerate(images)]
    export(*names, registries=[{"host": f"http://{scripted.host}"}], max_concurrent_jobs=3)
    assert not together.broken


def test_waiting_images_fetch_their_manifests_but_no_layers(export, scripted):
    resolved = threading.Barrier(3, timeout=30)
    scripted.on("GET .*/manifests/1", lambda request: (resolved.wait(), scripted.serve(request)))
    names = [scripted.add(f"app{n}:1", image(str(n))) for n in range(3)]
    export(*names, registries=[{"host": f"http://{scripted.host}"}], max_concurrent_jobs=1)
    assert not resolved.broken
    repositories = [path.split("/")[2] for _, path, *_ in scripted.requests if "/blobs/" in path]
    assert len(repositories) == 6
    assert repositories[::2] == repositories[1::2]
