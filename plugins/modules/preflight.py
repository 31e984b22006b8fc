from __future__ import annotations

DOCUMENTATION = """
module: preflight
short_description: Refuse a run that cannot succeed
description:
  - Reports every problem of every host that M(boatyard.kube.survey) has read, in one message.
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Check all hosts
  boatyard.kube.preflight:
  run_once: true
"""

RETURN = """
ansible_facts:
  description: C(boatyard_lead) is the control plane that signs certificates and makes API calls in this run.
  returned: success
  type: dict
"""
