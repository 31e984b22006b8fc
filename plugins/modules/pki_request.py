from __future__ import annotations

DOCUMENTATION = """
module: pki_request
short_description: Request the certificates that a host lacks
description:
  - Compares each certificate on the host with the wanted one, and returns a signing request for those that are due.
  - Keys are made on the host and never leave it. The issuers' certificates are installed too.
options:
  authorities:
    description: The CAs' certificates, by name, as M(boatyard.kube.pki_authority) returns them.
    type: dict
    required: true
  renew:
    description: Whether to request all certificates, even those that are not due.
    type: bool
    default: false
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.pki
  - boatyard.kube.pki.certificates
"""

EXAMPLES = """
- name: Ask for a client certificate, if it is missing or due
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
"""

RETURN = """
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
requests:
  description: A signing request for each certificate that is due, by name. Empty in check mode.
  returned: success
  type: dict
reasons:
  description: Why each certificate is due, by name.
  returned: success
  type: dict
"""

from ..module_utils._adapter import PLAN_OPTION, prefer_python_with, run_module
from ..module_utils._pki.host_certificates import run_request
from ..module_utils._pki.model import CERTIFICATES_OPTION, DIRECTORY_OPTION

ARGUMENT_SPEC = {
    **PLAN_OPTION,
    **DIRECTORY_OPTION,
    **CERTIFICATES_OPTION,
    "authorities": {"type": "dict", "required": True},
    "renew": {"type": "bool", "default": False},
}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(run_request, ARGUMENT_SPEC)
