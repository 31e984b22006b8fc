"""Runs programs and one-task playbooks as whole processes, and tells their peak memory."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# A child's peak starts at its parent's, so a small process stands between the benchmark and what it measures.
_WATCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def run(*command: object, stdin: str = "", cwd: str | None = None, **variables: str) -> str:
    # Ansible's default settings, whatever the caller has set.
    inherited = {k: v for k, v in os.environ.items() if k == "ANSIBLE_COLLECTIONS_PATH" or not k.startswith("ANSIBLE_")}
    done = subprocess.run(
        list(map(str, command)), input=stdin, cwd=cwd, env=inherited | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def peak_memory(*command: object, stdin: str = "", cwd: str | None = None) -> float:
    """Of the largest process that the command starts, in MiB."""
    return round(int(run(sys.executable, "-ISc", _WATCHER, *command, stdin=stdin, cwd=cwd)) / 1024, 1)


def play(module: str, options: dict, watch=run):
    """Returns what `watch` does."""
    playbook = [{"hosts": "localhost", "gather_facts": False, "tasks": [{f"boatyard.kube.{module}": options}]}]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "play.yml").write_text(json.dumps(playbook))
        return watch("ansible-playbook", "play.yml", cwd=folder)
