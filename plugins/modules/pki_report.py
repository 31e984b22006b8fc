from __future__ import annotations

DOCUMENTATION = """
module: pki_report
short_description: Lay out a host's certificates as a table
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Runs on the controller. Warns of a CA in the last third of its life.
options:
  found:
    description: The result of M(boatyard.kube.pki_info).
    type: dict
    required: true
  reasons:
    description: The C(reasons) of M(boatyard.kube.pki_request) or M(boatyard.kube.kubeadm_renew).
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Read the certificates
  boatyard.kube.pki_info:
  register: found

- name: Make the table
  boatyard.kube.pki_report:
    found: "{{ found }}"
  register: report
"""

RETURN = """
lines:
  description: The table.
  returned: success
  type: list
  elements: str
summary:
  description: The host's C(builder), its C(certificates), and the reason for each path that was C(renewed).
  returned: success
  type: dict
"""

from ..module_utils._pki.report import OPTIONS

ARGUMENT_SPEC = OPTIONS
