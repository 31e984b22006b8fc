import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._oci.digests import digest_of
from ansible_collections.boatyard.kube.plugins.module_utils._oci.errors import ImageError, StoreError
from ansible_collections.boatyard.kube.plugins.module_utils._store.folder import Folder
from ansible_collections.boatyard.kube.plugins.module_utils._store.lock import LockLost
from ansible_collections.boatyard.kube.plugins.module_utils._store.record import (
    EXPORT_ID,
    ImageDecoder,
    UnreadableRecord,
    Workload,
    decode,
    encode,
    new_id,
)
from ansible_collections.boatyard.kube.plugins.module_utils._store.store import Store
from hypothesis import given, settings
from hypothesis import strategies as st

# Version 0.1.0 wrote this sample. Every later version must read it, so it is never regenerated.
SAMPLE = Path(__file__).parent / "samples/format-1"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(SAMPLE, tmp_path / "store"))


@pytest.fixture
def store(folder):
    return Store(Folder(str(folder)))


@pytest.fixture
def next_record(store):
    newest = next(store.records())
    return replace(newest, id=new_id(0, newest.id))


def test_format_1_is_read_and_written_as_it_was(store, folder):
    failed, good = store.records()
    assert [(r.name, r.progress) for r in (failed, good)] == [("cluster", "FAILED"), ("cluster", "COMPLETED")]
    (image,) = good.images
    assert (image.reference, image.holds_tag) == ("registry.example.com/shop/web:1", True)
    assert image.used_by == (Workload("shop", "Deployment", "web"),)
    assert [referrer.tag for referrer in image.content.referrers] == [
        image.content.manifest.digest.replace(":", "-") + ".sig"
    ]
    assert failed.failures[0].reference == "registry.example.com/shop/gone:1"
    assert store.blob_sizes() == {**good.blobs, **failed.blobs}
    for record in (failed, good):
        assert encode(record) == (folder / f"exports/{record.id}.json").read_bytes()


def test_the_derived_files_come_back_the_same(store, folder):
    assert not store.refresh_derived_files()
    for name in ("index.json", "oci-layout"):
        (folder / name).unlink()
        assert store.refresh_derived_files()
        assert (folder / name).read_bytes() == (SAMPLE / name).read_bytes()


def test_an_image_is_shared_with_the_last_record_only_if_all_of_it_is_equal(store):
    *_, record = store.records()
    decoder, content = ImageDecoder(), encode(record)
    (first,), (same,) = (decode(content, record.id, decoder).images for _ in range(2))
    assert same is first
    (moved,) = decode(content.replace(b'"namespace":"shop"', b'"namespace":"lab"'), record.id, decoder).images
    assert [user.namespace for user in moved.used_by] == ["lab"]
    with pytest.raises(UnreadableRecord, match="malformed"):
        decode(content.replace(b'"blobs":{"sha256', b'"blobs":{"md5'), record.id, decoder)


def test_unknown_fields_are_ignored(next_record):
    document = {**json.loads(encode(next_record)), "later": 1}
    assert decode(json.dumps(document).encode(), next_record.id) == next_record


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"format":1', b'"format":3', "upgrade boatyard.kube"),
        (b'"images"', b'"imagez"', "lacks 'images'"),
        (b'"FAILED"', b'"COMPLETED"', "contradicts"),
        (b'"blobs":{"sha256:', b'"blobs":{"../', "malformed"),
        (b"]}\n", b"", "damaged"),
    ],
)
def test_an_unreadable_record_raises_unless_the_caller_takes_it_on(store, folder, next_record, old, new, cause):
    (folder / f"exports/{next_record.id}.json").write_bytes(encode(next_record).replace(old, new))
    with pytest.raises(UnreadableRecord, match=cause):
        list(store.records())
    problems = []
    assert len(list(store.records(problems.append))) == 2
    assert not store.refresh_derived_files(problems.append)
    assert next_record.id in problems[0]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(0, 4e9), min_size=2, max_size=8))
def test_ids_sort_in_order_whatever_the_clock_does(times):
    ids = []
    for seconds in times:
        ids.append(new_id(seconds, ids[-1] if ids else None))
    assert ids == sorted(ids)
    assert all(map(EXPORT_ID.fullmatch, ids))


@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_a_blob_shows_only_when_whole_and_right(store, folder, algorithm):
    digest = digest_of(b"ab", algorithm)

    def chunks(last):
        yield b"a"
        assert digest not in store.blob_sizes()
        yield last

    with pytest.raises(ImageError, match="corrupt"):
        store.write_blob(digest, 2, chunks(b"c"))
    store.write_blob(digest, 2, chunks(b"b"))
    assert store.blob_sizes()[digest] == 2
    assert not list(folder.glob("uploads/*"))


def test_blobs_are_durable_before_the_record_is(store, folder, next_record, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    digest = digest_of(b"new")
    with store.lock("shared") as lock:
        store.write_blob(digest, 3, [b"new"])
        synced[:] = synced[-1:]
        store.commit(next_record, lock)
    order = [f"blobs/{digest.replace(':', '/')}", "blobs/sha256", f"exports/{next_record.id}.json", "exports"]
    last_sync = {inode: position for position, inode in enumerate(synced)}
    positions = [last_sync[(folder / name).stat().st_ino] for name in order]
    assert positions == sorted(positions)


def test_no_commit_without_all_blobs(store, folder, next_record):
    (folder / "blobs" / next(iter(next_record.blobs)).replace(":", "/")).unlink()
    with store.lock("shared") as lock, pytest.raises(StoreError, match="vanished"):
        store.commit(next_record, lock)
    assert next_record.id not in store.export_ids()


@pytest.mark.parametrize("lost_at", ["list", "sync"])
def test_no_commit_once_the_lock_is_lost(store, folder, next_record, monkeypatch, lost_at):
    original = getattr(store.backend, lost_at)

    def lose_lock(*arguments):
        for path in folder.glob("locks/*"):
            path.unlink()
        return original(*arguments)

    with store.lock("shared") as lock:
        monkeypatch.setattr(store.backend, lost_at, lose_lock)
        with pytest.raises(LockLost):
            store.commit(next_record, lock)
    assert next_record.id not in store.export_ids()


def test_another_tools_layout_is_refused(tmp_path):
    (tmp_path / "index.json").write_text('{"schemaVersion": 2, "manifests": []}')
    with pytest.raises(StoreError, match="another tool"):
        Store(Folder(str(tmp_path))).refuse_foreign_layout()
