"""Runs playbooks on the lab's hosts: to their end, in the background, or until they are killed."""

import functools
import json
import re
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests import lab
from tests.lab import remote

from .process_tree import kill_tree

_CALLBACKS = Path(__file__).with_name("callback_plugins")
# Set by the tests' conftest.py. The demo and the benchmarks leave it, so that their runs cost what a user's do.
shared_payloads = None


@dataclass
class Run:
    ok: bool
    output: str

    @property
    def words(self):
        """The output on one line, since Ansible may wrap a warning."""
        return " ".join(self.output.split())

    @property
    def changed(self):
        recap = re.findall(r"^(\S+)\s+: ok=\d+\s+changed=(\d+)", self.output, re.M)
        assert recap, self.output
        return {host: int(count) for host, count in recap if int(count)}


def _command(playbook, arguments, variables, collections=None, kill_at=None):
    settings, callbacks = {"ANSIBLE_CALLBACK_PLUGINS": _CALLBACKS}, []
    if collections:
        settings |= {"ANSIBLE_COLLECTIONS_PATH": collections, "PYTHONPATH": lab.CHECKOUT}
    elif shared_payloads:
        settings["SHARED_PAYLOADS"] = shared_payloads
        callbacks.append("share_payloads")
    if kill_at:
        settings["KILL_AT"] = json.dumps(kill_at)
        callbacks.append("kill_at")
    if callbacks:
        settings["ANSIBLE_CALLBACKS_ENABLED"] = ",".join(callbacks)
    command = remote.play_command(playbook, *arguments, "-e", json.dumps(variables))
    return ["env", "PYTHONUNBUFFERED=1", *(f"{name}={value}" for name, value in settings.items()), *command]


def _run(playbook, arguments, variables, **options):
    started = time.monotonic()
    done = lab.run(*_command(playbook, arguments, variables, **options), check=False)
    heading = f"{playbook} {' '.join(map(str, arguments))}: {done.returncode} in {time.monotonic() - started:.0f} s"
    with (lab.LOGS / f"{lab.INVENTORY.name.replace('inventory', 'playbooks')}.log").open("a") as log:
        log.write(f"=== {time.strftime('%T')} {heading}\n{done.stdout}{done.stderr}")
    return done


def play(playbook, *arguments, check=True, collections=None, **variables):
    """`collections` is a folder to take the collection from, in place of the checkout."""
    done = _run(playbook, arguments, variables, collections=collections)
    assert not check or done.returncode == 0, f"{playbook} failed:\n{_failures(done.stdout + done.stderr)}"
    return Run(done.returncode == 0, done.stdout + done.stderr)


bootstrap = functools.partial(play, "boatyard.kube.bootstrap")


def _failures(output):
    """The start of the first error, since a verbose run is too long to show."""
    first = re.search(r"^(\[ERROR\]|fatal:|failed:)", output, re.M)
    return output[first.start() :][:5000] if first else output[-5000:]


def killed(playbook, *tasks, hosts_done=0, seconds=0, arguments=(), collections=None, **variables):
    """The output of a run that is killed at the last of `tasks`, having met the others in turn.

    `hosts_done` hosts have finished that task, and no other has begun it. With `seconds`, the kill comes that long
    after the task's start instead, wherever the hosts are then.
    """
    point = {"tasks": tasks, "hosts_done": hosts_done, "seconds": seconds}
    done = _run(playbook, arguments, variables, collections=collections, kill_at=point)
    output = done.stdout + done.stderr
    assert done.returncode == -signal.SIGKILL, f"the run ended before {tasks}:\n{_failures(output)}"
    return output


@contextmanager
def in_background(playbook, **variables):
    """Gives a function that reads the run's output so far. The run is killed on leaving, and must not have ended."""
    command = remote.run_command(*_command(playbook, (), variables))
    with tempfile.NamedTemporaryFile() as log:
        options = {"env": remote.environment(), "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        with subprocess.Popen(command, **options) as run:
            try:
                yield Path(log.name).read_text
            finally:
                kill_tree(run.pid)
        assert run.returncode == -signal.SIGKILL, Path(log.name).read_text()
