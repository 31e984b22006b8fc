from __future__ import annotations

DOCUMENTATION = """
module: pki_sign
short_description: Sign certificate requests with a CA on this host
description:
  - Takes only the public key from a request. All else comes from O(certificates). Writes nothing.
options:
  requests:
    description: The requests, by name, as M(boatyard.kube.pki_request) returns them.
    type: dict
    required: true
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.pki
  - boatyard.kube.pki.certificates
"""

EXAMPLES = """
- name: Sign it
  boatyard.kube.pki_sign:
    requests: "{{ due.requests }}"
    certificates:
      - name: agent
        common_name: agent
        usages: [client]
  register: issued
"""

RETURN = """
signed:
  description: The certificates, by name.
  returned: success
  type: dict
"""

from typing import Any

from ..module_utils._adapter import PLAN_OPTION, Call, prefer_python_with, run_module
from ..module_utils._pki.authority import sign_all
from ..module_utils._pki.model import CERTIFICATES_OPTION, DIRECTORY_OPTION, read_certificates

ARGUMENT_SPEC = {
    **PLAN_OPTION,
    **DIRECTORY_OPTION,
    **CERTIFICATES_OPTION,
    "requests": {"type": "dict", "required": True},
}


def work(call: Call) -> dict[str, Any]:
    params = call.params
    return {"signed": sign_all(params["directory"], read_certificates(params["certificates"]), params["requests"])}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
