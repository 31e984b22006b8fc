from __future__ import annotations

DOCUMENTATION = """
module: pki_authority
short_description: Keep a cluster's CAs and other shared secrets
description:
  - Makes the cluster, front-proxy and etcd CAs, the service-account key and the key that encrypts Secrets.
  - What exists is never replaced.
options:
  algorithm:
    description: The type of the keys of new CAs.
    type: str
    choices: [ecdsa-p256, rsa-2048, rsa-3072, rsa-4096]
    default: ecdsa-p256
  days:
    description: The lifetime of new CAs.
    type: int
    default: 3650
  owners:
    description: The owner of each file, as C(user), or as C(user:group) to let that group read it too.
    type: dict
    default: {}
  export:
    description: Return the secrets, for another control plane. Set C(no_log) on the task.
    type: bool
    default: false
  secrets:
    description: Another control plane's RV(secrets), to install in place of new ones.
    type: dict
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.pki
"""

EXAMPLES = """
- name: Make the CAs
  boatyard.kube.pki_authority:
  register: authority
"""

RETURN = """
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
certificates:
  description: The CAs' certificates, by name.
  returned: success
  type: dict
secrets:
  description: Every shared file's content, by name.
  returned: with O(export)
  type: dict
"""

from typing import Any

from ..module_utils._adapter import PLAN_OPTION, Call, prefer_python_with, run_module
from ..module_utils._host.files import Changes
from ..module_utils._pki.authority import ensure_shared, read_shared
from ..module_utils._pki.model import ALGORITHM_OPTION, DIRECTORY_OPTION

ARGUMENT_SPEC = {
    **PLAN_OPTION,
    **DIRECTORY_OPTION,
    "algorithm": ALGORITHM_OPTION,
    "days": {"type": "int", "default": 3650},
    "owners": {"type": "dict", "default": {}},
    "export": {"type": "bool", "default": False},
    "secrets": {"type": "dict", "no_log": True},
}


def work(call: Call) -> dict[str, Any]:
    params, changes = call.params, Changes(call.check_mode)
    folder = params["directory"]
    public = ensure_shared(
        folder, params["secrets"] or {}, params["owners"], params["algorithm"], params["days"], changes
    )
    return changes.result(certificates=public, **({"secrets": read_shared(folder)} if params["export"] else {}))


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
