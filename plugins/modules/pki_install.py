from __future__ import annotations

DOCUMENTATION = """
module: pki_install
short_description: Install signed certificates beside their keys
description:
  - Refuses a certificate that is not for the key that M(boatyard.kube.pki_request) made.
options:
  signed:
    description: The signed certificates in PEM, by name, as M(boatyard.kube.pki_sign) returns them.
    type: dict
    required: true
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.pki
  - boatyard.kube.pki.certificates
"""

EXAMPLES = """
- name: Give an agent a client certificate, and renew it when it is due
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
    - name: Install it
      boatyard.kube.pki_install:
        signed: "{{ issued.signed }}"
        certificates: "{{ wanted }}"
"""

RETURN = """
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._adapter import PLAN_OPTION, prefer_python_with, run_module
from ..module_utils._pki.host_certificates import run_install
from ..module_utils._pki.model import CERTIFICATES_OPTION, DIRECTORY_OPTION

ARGUMENT_SPEC = {**PLAN_OPTION, **DIRECTORY_OPTION, **CERTIFICATES_OPTION, "signed": {"type": "dict", "required": True}}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(run_install, ARGUMENT_SPEC)
