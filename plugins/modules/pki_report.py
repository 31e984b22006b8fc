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
    description: The whole result of M(boatyard.kube.pki_info) for the host.
    type: dict
    required: true
  reasons:
    description:
      - Why each certificate was renewed, which the table shows beside it.
      - Give the C(reasons) that M(boatyard.kube.pki_request) or M(boatyard.kube.kubeadm_renew) returned.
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
  description: The lines of the table, after one that says who built the host.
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
