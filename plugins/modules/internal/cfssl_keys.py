from __future__ import annotations

DOCUMENTATION = """
module: cfssl_keys
short_description: Manage the CAs and the serving certificate of a cfssl server
description:
  - Creates the CAs that the role C(boatyard.kube.cfssl) signs with, once, and renews the server's TLS certificate.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Create the CAs
  boatyard.kube.internal.cfssl_keys:
    plan: cfssl_keys
  vars:
    cfssl_token: "{{ vault_cfssl_token }}"
"""

RETURN = """
ansible_facts:
  description: Facts of the host.
  returned: success
  type: dict
  contains:
    cfssl_ca_cert:
      description: The certificate that the server's TLS is verified with. Empty in check mode on a new host.
      type: str
actions:
  description: What was done besides writing files.
  returned: success
  type: list
  elements: str
paths:
  description: The files that were written.
  returned: success
  type: list
  elements: str
"""

import importlib
from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, prefer_python_with, run_module
from ...module_utils._base import codec, libraries
from ...module_utils._host import packages
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._host.users import ensure_users
from ...module_utils._pki.cfssl_keys import ServerKeys, ensure

ARGUMENT_SPEC = PLANNED_SPEC


def work(call: ModuleCall) -> dict[str, Any]:
    changes, keys = call.changes, codec.loads(ServerKeys, call.params["spec"])
    if not libraries.has_cryptography():
        packages.ensure(keys.package_manager, ["python3-cryptography"], keys.proxy_environment, changes)
        importlib.invalidate_caches()
        prefer_python_with("cryptography")
    ensure_users([keys.serving.owner], changes)
    return changes.result(ansible_facts={"cfssl_ca_cert": ensure(keys, changes)})


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
