"""Runs programs on the host, never through a shell."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping

from .._base import logs, timeouts
from .._base.errors import Failure

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# This is the exit code of timeout(1).
TIMED_OUT = 124


def exists(program: str) -> bool:
    return shutil.which(program, path=_search_path()) is not None


def attempt(*argv: str, env: Mapping[str, str] | None = None, timeout: float = 120) -> subprocess.CompletedProcess[str]:
    """Runs a program and never raises. One that is missing or hangs counts as failed."""
    limit = timeouts.stretched(timeout)
    try:
        return subprocess.run(
            argv,
            env={**os.environ, "PATH": _search_path(), "LC_ALL": "C", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limit,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(argv, TIMED_OUT, "", timeouts.ran_out(limit))
    except OSError as error:
        return subprocess.CompletedProcess(argv, 127, "", str(error))


def run(*argv: str, env: Mapping[str, str] | None = None, timeout: float = 120) -> str:
    done = attempt(*argv, env=env, timeout=timeout)
    if done.returncode != 0:
        raise failure(f"{' '.join(argv)} failed", done)
    return done.stdout


def failure(what: str, done: subprocess.CompletedProcess[str]) -> Failure:
    """Returns the error for a program that has failed. Of a longer output, its message has only the cause."""
    kind, output = timeouts.TimedOut if done.returncode == TIMED_OUT else Failure, (done.stderr or done.stdout).strip()
    if output and "\n" not in output:
        return kind(f"{what}: {output[-2000:]}")
    return kind(f"{what}: {logs.cause(output, last=False) or f'it exited with {done.returncode}'}", output)


def _search_path() -> str:
    return f"{os.environ.get('PATH') or SYSTEM_PATH}:{SYSTEM_PATH}"
