"""Answers every module as the host that a file describes, and logs what it is sent. Only a mirror's probe runs."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.bench.connection_plugins import empty_host


class Connection(empty_host.Connection):
    transport = "described_host"

    def exec_command(self, cmd, in_data=None, sudoable=True):
        folder, address = Path(os.environ["DESCRIBED_HOSTS"]), self._play_context.remote_addr
        with (folder / f"{address}.log").open("ab") as log:
            log.write(cmd.encode() + b"\n" + (in_data or b""))
        if b"modules.internal.choose_versions" in (in_data or b""):
            done = subprocess.run([sys.executable], input=in_data, capture_output=True, check=False)
            return done.returncode, done.stdout, done.stderr
        described = json.loads((folder / f"{address}.json").read_text())
        answer = {
            "facts": json.dumps({**described["facts"], "time": time.time()}),
            "cluster": json.dumps(described["cluster"]),
            "files": "[]",
            "look": "{}",
            "inspection": os.environ.get("DESCRIBED_INSPECTION", "{}"),
            "certificates": [],
            "snapshots": os.environ.get("DESCRIBED_SNAPSHOTS", "[]"),
        }
        return 0, json.dumps(answer).encode(), b""
