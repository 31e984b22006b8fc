from __future__ import annotations

DOCUMENTATION = """
module: pki_sign
short_description: Sign certificate requests with a CA on this host, or through cfssl
description:
  - Takes only the public key from a request. All else comes from O(certificates). Writes nothing.
options:
  requests:
    description: The signing requests in PEM, by name, as M(boatyard.kube.pki_request) returns them.
    type: dict
    required: true
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.pki
  - boatyard.kube.pki.cfssl
  - boatyard.kube.pki.certificates
"""

EXAMPLES = """
- name: Sign a client certificate
  vars:
    wanted:
      - {name: agent, common_name: agent, usages: [client]}
  block:
    - name: Read the CAs
      boatyard.kube.pki_authority:
        plan: authority
      register: authority
    - name: Make a key and a request
      boatyard.kube.pki_request:
        authorities: "{{ authority.certificates }}"
        certificates: "{{ wanted }}"
      register: due
    - name: Sign it
      boatyard.kube.pki_sign:
        requests: "{{ due.requests }}"
        certificates: "{{ wanted }}"
      register: issued
"""

RETURN = """
signed:
  description: The signed certificates in PEM, by name.
  returned: success
  type: dict
"""

from ..module_utils._adapter import PLAN_OPTION, prefer_python_with, run_module
from ..module_utils._pki.model import CERTIFICATES_OPTION, DIRECTORY_OPTION
from ..module_utils._pki.signing import run
from ..module_utils._pki.sources import CFSSL_OPTIONS

ARGUMENT_SPEC = {
    **PLAN_OPTION,
    **DIRECTORY_OPTION,
    **CERTIFICATES_OPTION,
    **CFSSL_OPTIONS,
    "requests": {"type": "dict", "required": True},
}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(run, ARGUMENT_SPEC)
