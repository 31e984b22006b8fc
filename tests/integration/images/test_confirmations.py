"""Runs that find the same images again, and exports that lose images, in both stores."""

import json
import time

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.restore.source import open_source
from ansible_collections.boatyard.kube.plugins.module_utils._store.record import seconds_of, timestamp

from tests.integration.images.support.content import image
from tests.integration.images.support.stores import exporting, prepared

NIGHTLY = {"name": "nightly", "retention": {"max_successful": 7, "max_failed": 1}, "ttl_days_after_finished": 90}


@pytest.fixture
def export(place, registry):
    """Pushes the named images and exports them. The result also has the warnings."""

    def run(*names, check_mode=False, **options):
        references = [registry.push(f"confirmed/{name}", image(name)) for name in names]
        warnings = []
        given = {**place.options, **exporting(registry, *references), **NIGHTLY, **options}
        return {**prepared("image_export", given, check_mode, warnings.append)(), "warnings": warnings}

    return run


def backdate(place, result, days, first_release=False):
    export_id = result["export"]["id"]
    record = json.loads(place.read(f"exports/{export_id}.json"))
    record["completed_at"] = timestamp(time.time() - days * 86400)
    if first_release:
        del record["tracks_confirmations"]
    place.write(f"exports/{export_id}.json", json.dumps(record).encode())
    return export_id


def test_an_export_that_was_confirmed_lately_outlives_its_ttl(place, export):
    unconfirmed = backdate(place, export("app:0"), days=200)
    confirmed = backdate(place, first := export("app:1"), days=100)
    assert first["removed"] == [unconfirmed]
    for _ in range(2):
        assert not export("app:1")["changed"]
    assert len(place.files("confirmations")) == 1

    assert export("app:2", check_mode=True)["removed"] == []
    assert export("app:2")["removed"] == []
    assert confirmed in place.whole_exports()

    place.run("image_prune", exports=[confirmed])
    assert place.files("confirmations") == []


def test_an_export_of_the_first_release_ages_from_the_export_that_replaced_it(place, export):
    oldest, last = (export(name) for name in ("app:0", "app:1"))
    oldest, last = backdate(place, oldest, 200, first_release=True), backdate(place, last, 100, first_release=True)
    assert export("app:2")["removed"] == [oldest]
    assert last in place.whole_exports()


def test_check_mode_confirms_nothing(place, export):
    export("app:1")
    before = place.files()
    assert not export("app:1", check_mode=True)["changed"]
    assert place.files() == before


def test_alternating_names_report_no_change(export):
    for changed in (True, False, False):
        assert [export(f"{name}:1", name=name)["changed"] for name in "ab"] == [changed, changed]


def test_a_good_run_after_an_outage_is_the_newest_state(place, registry, export):
    good = export("app:1")["export"]
    reference = good["images"][0]["reference"]
    registry.push("confirmed/app:1", image("moved"))
    with pytest.raises(Failure, match="could not be exported"):
        place.run("image_export", **exporting(registry, reference, f"{reference}-absent", name="nightly"))

    assert not export("app:1")["changed"]

    assert [listed["progress"] for listed in place.run("image_export_info")["exports"]] == ["COMPLETED", "FAILED"]
    index = json.loads(place.read("index.json"))["manifests"]
    tagged = [entry["digest"] for entry in index if entry["annotations"]["io.containerd.image.name"] == reference]
    assert tagged == [good["images"][0]["digest"]]
    warnings = []
    assert open_source(place.options).record(None, None, warnings.append).id == good["id"]
    assert warnings == []


def test_max_age_counts_from_the_last_good_run_of_each_name(place, export):
    with pytest.raises(Failure, match="has no export"):
        place.run("image_export_info", max_age="36h")
    backdate(place, export("app:1"), days=3)
    export("other:1", name="weekly")
    with pytest.raises(Failure, match=r"the export nightly last had a good run at .*, 3 days") as raised:
        place.run("image_export_info", max_age="36h")
    assert "weekly" not in str(raised.value)
    place.run("image_export_info", max_age="36h", name="weekly")
    place.run("image_export_info", max_age="4d")

    export("app:1")

    last = place.run("image_export_info", max_age="36h")["last_success"]
    assert sorted(last) == ["nightly", "weekly"]
    assert seconds_of(last["nightly"]) >= seconds_of(last["weekly"])


def test_max_age_fails_for_a_name_without_a_good_run_or_with_a_date_in_the_future(place, registry, export):
    ahead = export("app:1")
    with pytest.raises(Failure, match="could not be exported"):
        place.run("image_export", **exporting(registry, ahead["export"]["images"][0]["reference"] + "0", name="broken"))
    backdate(place, ahead, days=-30)
    with pytest.raises(Failure, match=r"broken has had no good run\n.*nightly is dated .* in the future") as raised:
        place.run("image_export_info", max_age="1d")
    assert raised.value.result["last_success"]["broken"] is None
    with pytest.raises(InvalidInput, match="max_age: '36' is not a duration"):
        place.run("image_export_info", max_age=36)


def test_an_export_that_lost_most_images_warns_and_pushes_nothing_out(place, export):
    one = {"retention": {"max_successful": 1}}
    whole = export("a:1", "b:1", "c:1", **one)["export"]["id"]
    for check_mode in (True, False):
        shrunk = export("a:1", check_mode=check_mode, **one)
        (warning,) = shrunk["warnings"]
        assert whole in warning
        assert "confirmed/b" in warning
        assert (shrunk["removed"], [spared["id"] for spared in shrunk["spared"]]) == ([], [whole])

    assert export("a:2", **one)["removed"] == [shrunk["export"]["id"]]

    assert place.run("image_prune", check_mode=True, exports=[whole])["removed"] == [whole]
    assert whole in export("a:2", "b:2", **one)["removed"]


@pytest.mark.parametrize("later", [("a:2", "b:2", "c:2", "d:2"), ("w:1", "x:1", "y:1", "z:1"), ("a:1", "b:1")])
def test_an_upgrade_a_move_and_half_the_images_are_no_loss(export, later):
    earlier = export("a:1", "b:1", "c:1", "d:1")["export"]["id"]
    result = export(*later, retention={"max_successful": 1})
    assert (result["warnings"], result["removed"]) == ([], [earlier])
