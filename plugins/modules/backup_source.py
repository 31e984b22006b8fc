from __future__ import annotations

DOCUMENTATION = """
module: backup_source
short_description: Seal a host's part of a backup (internal)
description:
  - The half of M(boatyard.kube.backup) that runs on the cluster's hosts. Its options may change in any release.
options:
  key:
    description: The key to seal with, in hexadecimal.
    type: str
    required: true
  dest:
    description: Where to write a snapshot of this host's etcd member. Without it, the secrets are returned.
    type: path
  etcd_version:
    description: The release of that member.
    type: str
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Seal the shared secrets
  boatyard.kube.backup_source:
    key: "{{ lookup('ansible.builtin.password', '/dev/null', chars='hexdigits', length=64) }}"
"""

RETURN = """
snapshot:
  description: Its digest, size and revision, as JSON.
  returned: with O(dest)
  type: str
sealed:
  description: The shared secrets and the admin kubeconfig.
  returned: without O(dest)
  type: str
"""

from typing import Any

from ..module_utils._adapter import Call, prefer_python_with, run_module
from ..module_utils._backup import cipher, snapshot
from ..module_utils._base import paths, wire
from ..module_utils._host import files
from ..module_utils._pki.holdings import read_shared

ARGUMENT_SPEC = {
    "key": {"type": "str", "required": True, "no_log": True},
    "dest": {"type": "path"},
    "etcd_version": {"type": "str"},
}


def work(call: Call) -> dict[str, Any]:
    key, dest = bytes.fromhex(call.params["key"]), call.params["dest"]
    if not dest:
        held = {"secrets": read_shared(paths.PKI), "kubeconfig": files.read(f"{paths.KUBERNETES}/admin.conf")}
        return {"sealed": cipher.seal_text(key, wire.dumps(held))}
    programs = f"{paths.RELEASES}/etcd/{call.params['etcd_version']}/bin"
    taken = snapshot.Snapshot(f"sha256:{0:064}", 0, 0) if call.check_mode else snapshot.take(programs, key, dest)
    return {"snapshot": wire.dumps(taken)}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC, required_together=[("dest", "etcd_version")])
