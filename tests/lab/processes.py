"""Starts, finds and ends the lab's processes.

Each one carries the lab's id and the name of its job in its environment. Unlike a pid file, that mark is there from the
first instant, reaches the children, and cannot go stale.
"""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from .settings import LAB_ID, LOGS, SOCKETS, LabError

MARK = "BOATYARD_LAB_JOB"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
current_job: ContextVar[str] = ContextVar("current_job", default="step")
_first_of: dict[str, int | None] = {}


def say(message: str) -> None:
    sys.stderr.write(f"lab: {message}\n")


def search_path() -> str:
    return f"{os.environ.get('PATH', SYSTEM_PATH)}:{SYSTEM_PATH}"


def marked(job: str) -> dict[str, str]:
    return {MARK: f"{LAB_ID}/{job}"}


def call(*argv: str | Path, cwd: Path | None = None, input: str = "") -> str:
    """Runs a command to its end and returns its output."""
    env = {**os.environ, "PATH": search_path(), "LC_ALL": "C.UTF-8", **marked(current_job.get())}
    done = subprocess.run(argv, cwd=cwd, env=env, input=input, capture_output=True, text=True, umask=0o022)
    if done.returncode:
        raise LabError(f"{shlex.join(map(str, argv))} failed:\n{tail(done.stdout)}\n{tail(done.stderr)}")
    return done.stdout


def spawn(job: str, *argv: str | Path, env: Mapping[str, str] | None = None, stdin: int = subprocess.DEVNULL) -> None:
    """Starts a daemon that outlives the caller and is not its child."""
    LOGS.mkdir(parents=True, exist_ok=True)
    with (LOGS / f"{job}.log").open("ab") as log:
        subprocess.run(
            ["setsid", "--fork", *argv],
            env={"PATH": SYSTEM_PATH, **marked(job), **(env or {})},
            stdin=stdin,
            stdout=log,
            stderr=log,
            cwd="/",
            umask=0o022,
            check=True,
        )


def tail(text: str) -> str:
    return "\n".join(text.splitlines()[-15:])


def read(pid: int, name: str) -> str:
    """A file of /proc/PID; empty when the process is gone or someone else's."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def _lineage() -> set[int]:
    found, pid = set(), os.getpid()
    while pid and (stat := read(pid, "stat")):
        found.add(pid)
        pid = int(stat.rpartition(")")[2].split()[1])
    return found


def _job_of(pid: int) -> str | None:
    # Ansible's SSH masters overwrite their environment with a title that names their socket.
    title, master = read(pid, "cmdline"), f"ssh: {SOCKETS}/"
    if title.startswith(master):
        return "ssh-" + title.removeprefix(master).split()[0]
    prefix = f"{MARK}={LAB_ID}/"
    return next((e.removeprefix(prefix) for e in read(pid, "environ").split("\0") if e.startswith(prefix)), None)


def jobs() -> dict[int, str]:
    """The job of each of this lab's processes, except the caller and its ancestors."""
    pids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - _lineage()
    return {pid: job for pid in sorted(pids) if (job := _job_of(pid))}


def find(*names: str) -> list[int]:
    return [pid for pid, job in jobs().items() if job in names]


def first(job: str) -> int | None:
    """A process of the job. The last answer is tried first, since reading every process is slow."""
    known = _first_of.get(job)
    if known is None or _job_of(known) != job:
        known = _first_of[job] = next(iter(find(job)), None)
    return known


def send(pids: Iterable[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def kill(which: Callable[[], Iterable[int]]) -> None:
    """Kills until none is left, since a process may fork meanwhile."""
    dying: set[int] = set()

    def gone() -> bool:
        pids = set(which())
        send(pids, signal.SIGKILL)
        # A process loses its mark before it lets go of its ports and mounts.
        dying.update(pids)
        dying.difference_update([pid for pid in dying if _ended(pid)])
        return not pids and not dying

    if not wait(gone, 60):
        raise LabError(f"these processes do not end: {sorted(dying)}")


def _ended(pid: int) -> bool:
    status = read(pid, "status")
    return not status or ("State:\tZ" in status and "Threads:\t1\n" in status)


def wait(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def await_ready(job: str, ready: Callable[[], bool], seconds: float = 120) -> None:
    """Waits for a daemon, and fails with the end of its log if it dies or takes too long."""

    def died() -> bool:
        # The mark cannot be read during an exec, so one miss proves nothing.
        return not wait(lambda: first(job), 1)

    if not wait(lambda: ready() or died(), seconds) or died():
        raise LabError(f"{job} did not start:\n{tail((LOGS / f'{job}.log').read_text(errors='replace'))}")


def together(steps: Iterable[Callable[[], object]]) -> None:
    with ThreadPoolExecutor(max_workers=12) as pool:
        for future in [pool.submit(step) for step in steps]:
            future.result()
