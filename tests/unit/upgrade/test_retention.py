"""Which snapshots and releases stay on a host."""

import hashlib
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.snapshot import is_whole
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes, File
from ansible_collections.boatyard.kube.plugins.module_utils._host.state import releases_in
from ansible_collections.boatyard.kube.plugins.module_utils._operations.upgrade import old_releases, snapshot


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "STATE", str(tmp_path / "state"))


def test_a_retry_keeps_its_snapshot_and_only_the_oldest_others_go(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "_save", lambda path: Path(path).touch())
    old = [tmp_path / f"200{year}0101T000000Z-same.db" for year in range(3)]
    for path in old:
        path.touch()
    taken = snapshot.keep("same", 2, Changes(check_mode=False), str(tmp_path))
    assert sorted(tmp_path.glob("*.db")) == [old[2], Path(taken)]
    retry = Changes(check_mode=False)
    assert (snapshot.keep("same", 2, retry, str(tmp_path)), retry.result()["changed"]) == (taken, False)


def test_a_cut_or_altered_snapshot_is_not_whole(tmp_path):
    data = bytes(range(256)) * 5000
    whole, path = data + hashlib.sha256(data).digest(), tmp_path / "db"
    for content in (whole, whole[:-1], b"x" + whole[1:], data, b""):
        path.write_bytes(content)
        assert is_whole(str(path)) == (content == whole)


def test_the_present_the_previous_and_the_used_releases_stay(tmp_path, monkeypatch):
    releases = tmp_path / "opt"
    kept = {"kubernetes/1.34.3", "kubernetes/1.33.10", "kubernetes/1.35.0", "kubernetes/mine", "routes/1.0.0"}
    kept |= {"runc/1.4.3", "runc/1.3.0", "runc/1.1.15"}
    for name in kept | {"kubernetes/1.33.9", "kubernetes/1.32.3-image-abc", "runc/1.2.0"}:
        (releases / name / "bin").mkdir(parents=True)
    (tmp_path / "options.json").write_text(f'{{"binary_name": "{releases}/runc/1.1.15/bin/runc"}}')
    monkeypatch.setattr(paths, "RELEASES", str(releases))
    monkeypatch.setattr(old_releases, "_REFERRERS", [str(tmp_path / "options.json")])
    old_releases.prune([f"{releases}/kubernetes/1.34.3", f"{releases}/runc/1.4.3"], Changes(check_mode=False))
    assert {str(path.relative_to(releases)) for path in releases.glob("*/*")} == kept


def test_releases_are_read_from_units_alone():
    unit = "PATH=/opt/boatyard/runc/1.4.3/bin:/bin\nExecStart=/opt/boatyard/kubernetes/1.34.0-rc.1-image-ab/bin/kubelet"
    written = [File("/a.service", unit), File("/a.toml", "/opt/boatyard/etcd/3.5.1/bin/etcd")]
    assert releases_in(written) == {"runc": "1.4.3", "kubernetes": "1.34.0-rc.1"}
