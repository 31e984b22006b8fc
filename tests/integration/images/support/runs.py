"""Runs a module in a process of its own, which a test can kill or freeze at a chosen step."""

import json
import os
import signal
import subprocess
import sys
from functools import partial

from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._store import folder, lock, store
from ansible_collections.boatyard.kube.plugins.module_utils._store.s3 import bucket

from .stores import Place, prepared


class Run:
    def __init__(self, place: Place, module: str, options: dict, freeze_at=None, lock_life: float = 120) -> None:
        """`freeze_at` is a method of the backend and the start of a key: the run stops just before that call.

        With a third item, it stops just after.
        """
        order = [module, {**place.options, **options}, freeze_at, lock_life]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # In the shell's session, a stopped process gets SIGHUP when that shell ends.
        self.process = subprocess.Popen([sys.executable, "-m", __name__], start_new_session=True, **pipes)
        with self.process.stdin:
            json.dump(order, self.process.stdin)

    def until_store_is_used(self) -> None:
        assert self.process.stdout.readline() == "begun\n"

    def until_frozen(self) -> None:
        state = os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert state.si_code == os.CLD_STOPPED, self.result()

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def result(self) -> dict:
        self.process.wait(300)
        return json.loads(self.process.stdout.readlines()[-1])

    def kill(self) -> bool:
        """Returns whether the module was still running."""
        self.process.kill()
        self.process.wait()
        return not self.process.stdout.read()


def _once(action, method: str, wanted: str, after: bool = False) -> None:
    pending = [action]

    def wrapped(original):
        def call(self, keys, *more):
            due = pending and any(key.startswith(wanted) for key in ([keys] if isinstance(keys, str) else keys))
            if due and not after:
                pending.pop()()
            original(self, keys, *more)
            if due and after:
                pending.pop()()

        return call

    for backend in (folder.Folder, bucket.Bucket):
        setattr(backend, method, wrapped(getattr(backend, method)))


def _main() -> None:
    module, options, freeze_at, life = json.load(sys.stdin)
    store.LockTimes = partial(lock.LockTimes, life=life, renewal=life / 6, poll=0.1)
    _once(lambda: print("begun", flush=True), "write", "locks/")
    if freeze_at:
        _once(lambda: signal.raise_signal(signal.SIGSTOP), *freeze_at)
    try:
        result = prepared(module, options)()
    except Failure as failure:
        result = {"error": str(failure)}
    print(json.dumps({key: result[key] for key in ("error", "changed", "removed") if result.get(key)}), flush=True)


if __name__ == "__main__":
    _main()
