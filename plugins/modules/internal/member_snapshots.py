from __future__ import annotations

DOCUMENTATION = """
module: member_snapshots
short_description: List the snapshots that a timer took on an etcd host, or hand one over
description:
  - A task of the role C(boatyard.kube.restore). Its options may change in any release.
  - The controller computes all options, and keeps the list for M(boatyard.kube.internal.restore_plan).
options:
  folder:
    description: The folder of the snapshots.
    type: str
  name:
    description: The snapshot to check and to hand over.
    type: str
  key:
    description: The key that encrypts it, in hexadecimal.
    type: str
  dest:
    description: The file to write it to. Check mode only checks it.
    type: path
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: List the member's snapshots
  boatyard.kube.internal.member_snapshots:
"""

RETURN = """
names:
  description: The names of the snapshots, newest first.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import prefer_python_with, run_module
from ...module_utils._base import codec
from ...module_utils._base.errors import Failure
from ...module_utils._etcd import snapshot, snapshot_folder
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._operations.backup import cipher, ciphertexts, snapshot_file

ARGUMENT_SPEC: dict[str, Any] = {
    "folder": {"type": "str"},
    "name": {"type": "str"},
    "key": {"type": "str", "no_log": True},
    "dest": {"type": "path"},
}


def work(call: ModuleCall) -> dict[str, Any]:
    folder, name = call.params["folder"], call.params["name"]
    if not name:
        return {"changed": False, "snapshots": codec.dumps(snapshot_folder.listed(folder))}
    path = snapshot_folder.database(folder, name)
    if not snapshot.is_whole(path):
        raise Failure(f"{path} is damaged: it does not match etcd's checksum")
    key = bytes.fromhex(call.params["key"])
    if not call.check_mode:
        with open(path, "rb") as stream:
            snapshot_file.write(call.params["dest"], cipher.encrypt(key, stream))
    return {"changed": False, "ciphertexts": cipher.encrypt_text(key, codec.dumps(ciphertexts.of_snapshot(path)))}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC, required_together=[("name", "key", "dest")])
