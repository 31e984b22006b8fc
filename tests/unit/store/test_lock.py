import json
import os
import subprocess
import threading

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._oci.errors import StoreError
from ansible_collections.boatyard.kube.plugins.module_utils._store.folder import Folder
from ansible_collections.boatyard.kube.plugins.module_utils._store.lock import Lock, LockLost, LockTimes

NO_WAIT = LockTimes(longest_wait=0)


@pytest.fixture
def lock(tmp_path):
    return lambda mode, times=NO_WAIT: Lock(Folder(str(tmp_path)), mode, times)


def age(store, seconds):
    for path in store.glob("locks/*"):
        then = path.stat().st_mtime - seconds
        os.utime(path, (then, then))


def test_exports_share(lock, tmp_path):
    with lock("shared"), lock("shared"):
        assert len(list(tmp_path.glob("locks/*"))) == 2
    assert not list(tmp_path.glob("locks/*"))


@pytest.mark.parametrize(("first", "second"), [("shared", "exclusive"), ("exclusive", "shared"), ("exclusive",) * 2])
def test_conflicts(lock, tmp_path, first, second):
    with lock(first) as held:
        age(tmp_path, 100)
        with pytest.raises(StoreError, match=f"still in use .locks/{first}-"), lock(second):
            pass
        held.confirm()
        assert len(list(tmp_path.glob("locks/*"))) == 1


def test_a_frozen_holder_loses_its_lock_and_learns_of_it(lock, tmp_path):
    with lock("shared") as frozen:
        age(tmp_path, 121)
        with lock("exclusive"):
            pass
        for _ in range(2):
            with pytest.raises(LockLost):
                frozen.confirm()


def test_a_gap_in_renewal_loses_the_lock_even_if_no_one_removed_it(lock):
    with lock("shared") as held:
        held.renewed_at -= 121
        with pytest.raises(LockLost):
            held.confirm()


@pytest.mark.skipif(not os.path.exists("/proc/self/ns/pid"), reason="needs Linux")
def test_a_dead_process_is_not_waited_for_unless_it_ran_elsewhere(lock, tmp_path):
    with lock("shared"):
        holder = json.loads(next(tmp_path.glob("locks/*")).read_text())
    with subprocess.Popen(["true"]) as ended:
        holder["pid"] = ended.pid
    left = tmp_path / f"locks/exclusive-{'0' * 32}.json"
    left.write_text(json.dumps({**holder, "pid_space": "another machine"}))
    with pytest.raises(StoreError, match="still in use"), lock("shared"):
        pass
    left.write_text(json.dumps(holder))
    with lock("shared"):
        assert not left.exists()


def test_it_renews_itself(lock, monkeypatch):
    renewed = threading.Event()
    monkeypatch.setattr(Lock, "confirm", lambda _: renewed.set())
    with lock("shared", LockTimes(renewal=0.001)):
        assert renewed.wait(60)


def test_exclusive_locks_are_held_one_at_a_time(lock):
    inside, counts = [], []

    def work():
        for _ in range(5):
            with lock("exclusive", LockTimes(poll=0.02)) as held:
                inside.append(held)
                held.confirm()
                counts.append(len(inside))
                inside.remove(held)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts == [1] * 15
