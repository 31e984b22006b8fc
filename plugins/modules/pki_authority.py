from __future__ import annotations

DOCUMENTATION = """
module: pki_authority
short_description: Manage a cluster's CAs and other shared secrets
description:
  - Makes the cluster, front-proxy and etcd CAs, the service-account key and the key that encrypts Secrets.
  - What exists is reused. While a rotation is in progress, the files follow its phase.
options:
  export:
    description: Whether to return RV(secrets), to copy them to another control plane. Set C(no_log) on the task.
    type: bool
    default: false
  secrets:
    description: Another control plane's RV(secrets), to install in place of new ones.
    type: dict
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.pki
  - boatyard.kube.pki.sources
  - boatyard.kube.pki.cfssl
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
  description: Each CA's certificate, by name. During a rotation there are two, and the first one signs.
  returned: success
  type: dict
secrets:
  description: Every shared file's content, by name.
  returned: with O(export)
  type: dict
"""

from ..module_utils._adapter import PLAN_OPTION, prefer_python_with, run_module
from ..module_utils._pki import sources
from ..module_utils._pki.authority import run
from ..module_utils._pki.model import DIRECTORY_OPTION

ARGUMENT_SPEC = {
    **PLAN_OPTION,
    **DIRECTORY_OPTION,
    **sources.SOURCE_OPTIONS,
    "export": {"type": "bool", "default": False},
    "secrets": {"type": "dict", "no_log": True},
}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(run, ARGUMENT_SPEC)
