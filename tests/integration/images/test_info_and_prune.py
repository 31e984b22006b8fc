"""image_export_info and image_prune, in both stores."""

import json
import subprocess

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure

from tests.integration.images.support import s3
from tests.integration.images.support.content import image, layer
from tests.integration.images.support.stores import Place, exporting
from tests.leaks import assert_hidden

BASE = layer(b"base")
IMAGES = {"old": image("old", BASE), "new": image("new", BASE), "apart": image("apart")}


@pytest.fixture
def ids(place, registry):
    """Makes three exports, and returns their ids, oldest first."""
    references = [registry.push(f"keeping/{name}:1", root) for name, root in IMAGES.items()]
    return [place.run("image_export", **exporting(registry, reference))["export"]["id"] for reference in references]


def test_damage_is_traced_to_exports_and_images(place, ids):
    place.write(f"blobs/{BASE.digest.replace(':', '/')}", bytes(len(BASE.data)))
    listed = place.run("image_export_info")["exports"]
    assert [(export["id"], export["intact"]) for export in listed] == [(export_id, None) for export_id in ids[::-1]]

    with pytest.raises(Failure) as raised:
        place.run("image_export_info", verify=True)

    message, result = str(raised.value), raised.value.result
    assert f"keeping/old:1 is affected, in export {ids[0]}" in message
    assert f"keeping/new:1 is affected, in export {ids[1]}" in message
    assert "apart" not in message
    assert [export["intact"] for export in result["exports"]] == [True, False, False]
    assert list(result["damaged_blobs"]) == [BASE.digest]


def test_missing_and_short_blobs_and_unreadable_records_fail_verification(place, ids):
    gone, short = (IMAGES[name].digest for name in ("new", "apart"))
    place.open().backend.delete([f"blobs/{gone.replace(':', '/')}"])
    place.write(f"blobs/{short.replace(':', '/')}", b"{")
    place.write(f"exports/{ids[0]}.json", b"{")
    assert len(place.run("image_export_info")["unreadable"]) == 1
    with pytest.raises(Failure) as raised:
        place.run("image_export_info", verify=True)
    for cause in (f"{gone}: it is missing", f"{short}: it has 1 bytes", f"{ids[0]} is damaged"):
        assert cause in str(raised.value)


def test_an_empty_store_does_not_verify(place):
    assert place.run("image_export_info")["exports"] == []
    assert not place.run("image_prune", retention={})["changed"]
    with pytest.raises(Failure, match="no export to verify"):
        place.run("image_export_info", verify=True)
    assert place.files() == []


def test_without_images_the_rest_is_listed_and_verified(place, ids):
    whole = place.run("image_export_info")
    assert [len(export.pop("images")) for export in whole["exports"]] == [1, 1, 1]
    assert place.run("image_export_info", include_images=False) == whole
    place.write(f"blobs/{BASE.digest.replace(':', '/')}", bytes(len(BASE.data)))
    with pytest.raises(Failure, match="keeping/old:1 is affected"):
        place.run("image_export_info", include_images=False, verify=True)


def test_a_pin_holds_until_it_is_released(place, ids):
    store = place.open()
    with store.lock("shared"):
        store.pin("backup 1", ids[0])
    pruned = place.run("image_prune", retention={"maxSuccessful": 0})
    assert (pruned["removed"], [spared["id"] for spared in pruned["spared"]]) == ([ids[1]], [ids[2], ids[0]])
    assert [export["pinned_by"] for export in place.run("image_export_info")["exports"]] == [[], ["backup 1"]]

    release, before = {"release_pins": ["backup 1"], "exports": [ids[0]]}, place.files()
    predicted = place.run("image_prune", check_mode=True, **release)
    assert place.files() == before
    assert place.run("image_prune", **release) == predicted
    assert (place.whole_exports(), place.garbage()) == ([ids[2]], set())


@pytest.mark.parametrize("place", ["s3"], indirect=True)
def test_through_ansible_with_the_action_group(place, ids, tmp_path):
    tasks = [
        {"boatyard.kube.image_prune": {"retention": {"maxSuccessful": 1}}, "register": "pruned"},
        {"boatyard.kube.image_export_info": {"verify": True}, "register": "info"},
        {"assert": {"that": [f"pruned.removed == {ids[1::-1]}", f"info.exports[0].id == '{ids[2]}'"]}},
    ]
    defaults = {"group/boatyard.kube.images": place.options}
    play = {"hosts": "localhost", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    done = subprocess.run(["ansible-playbook", "-vvv", tmp_path / "play.yml"], input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_hidden(done.stdout + done.stderr, s3.SECRET_KEY)


@pytest.mark.extended
def test_a_play_gets_each_export_with_all_its_images(registry, tmp_path):
    place = Place(str(tmp_path / "store"))
    references = [registry.push(f"keeping/{name}:1", root) for name, root in IMAGES.items()]
    for count in (1, 2, 3):
        place.run("image_export", **exporting(registry, *references[:count]))
    listing = {"boatyard.kube.image_export_info": place.options}
    tasks = [
        {**listing, "register": "direct"},
        {**listing, "register": "background", "async": 120, "poll": 1},
        {"copy": {"content": "{{ [direct, background] | to_yaml }}", "dest": str(tmp_path / "results")}},
    ]
    variables = {"ansible_async_dir": str(tmp_path / "async")}
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    done = subprocess.run(["ansible-playbook", tmp_path / "play.yml"], input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    text, expected = (tmp_path / "results").read_text(), place.run("image_export_info")
    direct, background = yaml.safe_load(text)
    assert [len(export["images"]) for export in expected["exports"]] == [3, 2, 1]
    assert direct == {**expected, "failed": False}
    assert background["exports"] == expected["exports"]
    # An image that several exports share must not become an alias.
    assert "*id0" not in text
