from __future__ import annotations

DOCUMENTATION = """
module: preflight
short_description: Refuse a run that cannot succeed
description:
  - Reports every problem of every host that M(boatyard.kube.survey) has read, in one message.
options:
  allow:
    description: Variables that may differ from what the cluster runs with, and V(etcd) to leave its members unchecked.
    type: list
    elements: str
    default: []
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

# The action plugin does all the work.
ARGUMENT_SPEC = {"allow": {"type": "list", "elements": "str", "default": []}}
