from __future__ import annotations

DOCUMENTATION = """
module: token_issuers
short_description: Check the issuers of OIDC tokens
description:
  - Runs on a control plane, and changes nothing.
  - Warns of each issuer in C(apiserver_authentication_config) whose keys cannot be read from there.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Check the issuers of tokens
  boatyard.kube.internal.token_issuers:
    plan: token_issuers
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._host.token_issuers import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
