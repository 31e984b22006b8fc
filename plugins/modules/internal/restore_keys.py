from __future__ import annotations

DOCUMENTATION = """
module: restore_keys
short_description: Put back the encryption keys that restored data may need
description:
  - A task of the role C(boatyard.kube.restore), for the primary control plane. Its options may change in any release.
  - Adds the keys that rotations have retired to C(encryption.json), and those of the backup if
    M(boatyard.kube.internal.restore_plan) has opened one. They only read.
  - The role C(boatyard.kube.pki) then gives the file to the other control planes.
options:
  passphrase:
    description: The backup's passphrase. No host gets it.
    type: str
  key:
    description: The backup's key, in place of O(passphrase). No host gets it.
    type: str
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Put back the retired keys
  boatyard.kube.internal.restore_keys:
"""

RETURN = """
paths:
  description: The files that were written.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, installing_pyyaml, run_module
from ...module_utils._base import codec, paths
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._operations.restore.encryption_keys import Request, put_back

# The action plugin sends the module only `spec`.
ARGUMENT_SPEC = {
    "passphrase": {"type": "str", "no_log": True},
    "key": {"type": "str", "no_log": True},
    "spec": PLANNED_SPEC["spec"],
}


def work(call: ModuleCall) -> dict[str, Any]:
    put_back(paths.PKI, codec.loads(Request, call.params["spec"]), call.changes)
    return call.changes.result()


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
