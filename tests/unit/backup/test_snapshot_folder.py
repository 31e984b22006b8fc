"""How the timer's snapshots are stored, and which of them go."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._etcd import snapshot_folder, snapshot_retention
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.snapshot_folder import Snapshot
from ansible_collections.boatyard.kube.plugins.module_utils._operations import reset
from hypothesis import given, settings
from hypothesis import strategies as st

SAMPLE = Path(__file__).parent / "samples/snapshot-format-1.json"
NAME = "20260301T000412Z-cp1.example.org"


def store(folder, name=NAME):
    shutil.copy(SAMPLE, folder / f"{name}.json")
    (folder / f"{name}.db").write_text("data")
    return {f"{name}.db", f"{name}.json"}


def test_format_1_is_read(tmp_path):
    store(tmp_path)
    (found,) = snapshot_folder.listed(str(tmp_path))
    assert (found.name, found.taken_at) == (NAME, 1772323452)
    assert asdict(found.record) == json.loads(SAMPLE.read_text())


@pytest.mark.parametrize(
    ("extension", "content", "fault"),
    [("db", "da", "has 2 bytes, and had 4"), ("json", "", "is damaged"), ("json", '{"format": 2}', "newer release")],
)
def test_a_snapshot_that_cannot_be_used_is_listed_with_the_cause(tmp_path, extension, content, fault):
    store(tmp_path)
    (tmp_path / f"{NAME}.{extension}").write_text(content)
    (found,) = snapshot_folder.listed(str(tmp_path))
    assert (found.record, fault in found.fault) == (None, True)


def test_a_member_touches_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot_folder, "DEFAULT", str(tmp_path / "absent"))
    own, others = store(tmp_path, "20260301T000412Z-cp1"), store(tmp_path, "20260301T000412Z-old-cp1")
    others |= {"cp1.db", ".20260302T000000Z-cp11.db.partial", "20260231T000000Z-cp1.db", "20260301T000412Z-cp1.db.mine"}
    killed = {".20260302T000000Z-cp1.db.partial.part", "20260302T000000Z-cp1.json"}
    for name in others | killed:
        (tmp_path / name).touch()

    assert [item.name for item in snapshot_folder.listed(str(tmp_path), "cp1")] == ["20260301T000412Z-cp1"]
    to_reset = reset._snapshots({"kube_node_name": "cp1", "snapshot_dir": str(tmp_path)})
    assert {Path(path).name for path in to_reset} == own | killed
    snapshot_folder.clear_unfinished(str(tmp_path), "cp1")
    assert {path.name for path in tmp_path.iterdir()} == own | others


def test_a_damaged_snapshot_goes_before_an_older_good_one():
    earlier = [Snapshot("3", fault="cut"), Snapshot("2"), Snapshot("1")]
    assert [snapshot_retention.surplus(earlier, keep) for keep in (4, 3, 2, 1)] == [
        [],
        ["3"],
        ["1", "3"],
        ["2", "1", "3"],
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=8), st.integers(-3, 40))
def test_room_is_made_with_the_oldest_and_never_with_the_last_good_one_or_in_vain(held, lacking):
    sizes = {f"0{number}": size for number, (size, _) in enumerate(held)}
    whole = [f"0{number}" for number, (_, is_whole) in enumerate(held) if is_whole]
    dispensable = [name for name in sizes if name not in whole[-1:]]

    going = snapshot_retention.for_room(list(map(Snapshot, sizes)), sizes, lacking, whole.__contains__)

    assert (going is None) == (sum(map(sizes.get, dispensable)) < lacking)
    if going is not None:
        assert going == dispensable[: len(going)]
        assert sum(map(sizes.get, going)) >= lacking
        assert not going or sum(map(sizes.get, going[:-1])) < lacking


def test_a_snapshot_that_a_wrong_clock_has_dated_in_the_future_goes_first():
    names = ["29990101T000000Z-cp1", "20260102T000000Z-cp1", "20260101T000000Z-cp1"]
    assert snapshot_retention.surplus(list(map(Snapshot, names)), keep=3) == names[:1]
