"""Backups in a folder and in MinIO: one commit point and one retention with their images."""

import hashlib
import json
import os

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import catalog

from tests.integration.images.support.registry import docker_registry
from tests.integration.images.support.runs import Run
from tests.integration.images.support.stores import BIG, exporting, random_image


@pytest.fixture
def backing_up(registry, tmp_path):
    """Builds the options that the action plugin gives the export. The store accepts any bytes as a snapshot."""

    def options(seed, size=100, sandbox=(), **more):
        content = os.urandom(size)
        path = tmp_path / hashlib.sha256(content).hexdigest()
        path.write_bytes(content)
        backup = {"digest": f"sha256:{path.name}", "size": size, "envelope": {"seed": seed}}
        attachment = json.dumps({"backup": backup, "path": str(path), "sandbox_images": list(sandbox)})
        image = registry.push(f"backups/app:{seed}", random_image(seed, 50))
        return {**exporting(registry, image, name="backup", backup=attachment), **more}

    return options


def snapshot_key(options):
    return "blobs/" + json.loads(options["backup"])["backup"]["digest"].replace(":", "/")


def newest(place, backup_id="", name=""):
    store = place.open()
    found = catalog.find(store, backup_id, name)
    return found.envelope["seed"], len(b"".join(catalog.snapshot_of(store, found)))


def test_retention_removes_a_snapshot_and_its_images_together(place, backing_up):
    backups = [
        backing_up(seed, size, retention={"max_successful": 2}) for seed, size in (("a", 9), ("b", 9), ("b", BIG))
    ]

    ids = [place.run("image_export", **options)["export"]["id"] for options in backups]

    assert place.whole_exports() == [ids[2], ids[1]]
    assert place.garbage() == set(map(snapshot_key, backups[1:]))
    assert (newest(place), newest(place, ids[1])) == (("b", BIG), ("b", 9))
    with pytest.raises(Failure, match=f"has no backup {ids[0]}; it has {ids[2]}, {ids[1]}"):
        newest(place, ids[0])


def test_exports_and_backups_never_displace_each_other(place, backing_up):
    one = {"max_successful": 1}
    older, newer = (place.run("image_export", **backing_up(seed))["export"]["id"] for seed in "ab")
    exports = [
        place.run("image_export", **backing_up(seed, backup=None, retention=one))["export"]["id"] for seed in "bc"
    ]

    assert place.whole_exports() == [exports[1], newer, older]
    with pytest.raises(Failure, match="not a backup"):
        newest(place, exports[1])
    assert place.run("image_prune", retention=one)["removed"] == [older]
    assert [export["is_backup"] for export in place.run("image_export_info")["exports"]] == [False, True]


def test_a_killed_backup_is_not_listed_and_the_next_removes_its_snapshot(place, backing_up):
    cut_short, following = backing_up("a"), backing_up("b")
    run = Run(place, "image_export", cut_short, freeze_at=["write", "exports/"])
    run.until_frozen()
    run.kill()

    assert snapshot_key(cut_short) in place.files()
    with pytest.raises(Failure, match="has no backup"):
        newest(place)
    place.run("image_export", **following)
    assert place.garbage() == {snapshot_key(following)}


def test_a_damaged_snapshot_is_found_by_a_restore_and_by_verify(place, backing_up):
    options = backing_up("a")
    backup_id = place.run("image_export", **options)["export"]["id"]
    place.write(snapshot_key(options), bytes(100))

    with pytest.raises(Failure, match=f"the snapshot of backup {backup_id} is damaged"):
        newest(place)
    with pytest.raises(Failure, match=f"the snapshot of backup {backup_id} is lost"):
        place.run("image_export_info", verify=True)


def test_the_newest_backup_is_restored_even_if_it_lacks_an_image(places, backing_up, registry):
    place = places["folder"]
    place.run("image_export", **backing_up("a"))
    with pytest.raises(Failure, match="could not be exported"):
        place.run("image_export", **backing_up("b", additional_images=[f"{registry.host}/backups/mistyped:1"]))

    assert newest(place)[0] == "b"


def test_an_older_backup_or_another_clusters_is_never_chosen_unasked(places, backing_up):
    place = places["folder"]
    place.run("image_export", **backing_up("a"))
    other = place.run("image_export", **backing_up("b", name="other"))["export"]["id"]

    with pytest.raises(Failure, match=r"restore_name: .*backup, other"):
        newest(place)
    assert newest(place, name="backup")[0] == "a"
    place.write(f"exports/{other}.json", b"{")
    with pytest.raises(Failure, match="name an older backup"):
        newest(place)


def test_the_sandbox_image_is_kept_when_its_registry_is_gone(export, backing_up, registry, tmp_path):
    with docker_registry(tmp_path, tmp_path / "storage") as temporary:
        pause = temporary.push("pause:3", random_image("pause", 50))
        options = backing_up("a", sandbox=[pause], registries=[registry.entry(), temporary.entry()])
        export(**options)

    states = {image["reference"]: image["state"] for image in export(**options)["export"]["images"]}

    assert states[pause] == "kept"
