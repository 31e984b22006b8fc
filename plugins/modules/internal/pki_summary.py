from __future__ import annotations

DOCUMENTATION = """
module: pki_summary
short_description: Sum up the certificates of all hosts
description:
  - Puts together what M(boatyard.kube.pki_report) has returned for each host in the role C(boatyard.kube.certificates).
options:
  renews:
    description: Whether the run was to renew certificates, and not only to list them.
    type: bool
    default: true
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Sum up
  boatyard.kube.internal.pki_summary:
  run_once: true
"""

RETURN = """
lines:
  description: How many certificates there are and need renewal, which expires first, and what to do.
  returned: success
  type: list
  elements: str
"""

ARGUMENT_SPEC = {"renews": {"type": "bool", "default": True}}
