from __future__ import annotations

DOCUMENTATION = """
module: preflight
short_description: Refuse a run that cannot succeed
description:
  - Reports every problem of every host that M(boatyard.kube.internal.host_state) has read, in one message.
options:
  allow:
    description: Variables that may differ from what the cluster runs with, and V(etcd) to leave its members unchecked.
    type: list
    elements: str
    default: []
  checks:
    description:
      - V(all) runs every check. V(none) never fails.
      - V(lead) fails only if no control plane can sign certificates and make API calls.
      - With V(lead) and V(none), each later task reports its own problems.
    type: str
    choices: [all, lead, none]
    default: all
  read:
    description:
      - Hosts to read first, such as the control planes outside the limit.
      - One that cannot be reached gives only a warning.
    type: list
    elements: str
    default: []
  versions:
    description:
      - The versions that the inventory leaves unset. V(chosen) keeps those that the hosts were checked with.
      - V(cluster) takes those that the cluster has, and checks again the hosts that get other ones.
      - V(upgrade) does the same, and moves the parts other than Kubernetes up to their defaults.
    type: str
    choices: [chosen, cluster, upgrade]
    default: chosen
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.internal.host_state:

- name: Check all hosts
  boatyard.kube.internal.preflight:
  run_once: true
"""

RETURN = """
problems:
  description: Each problem, with the hosts that have it unless all do.
  returned: when the checks fail
  type: list
  elements: str
rotates_encryption_key:
  description: Whether a rotation of the encryption key is unfinished.
  returned: when a primary control plane was chosen
  type: bool
ansible_facts:
  description: C(boatyard_lead) is the control plane that signs certificates and makes API calls in this run.
  returned: when there is one
  type: dict
version:
  description: The Kubernetes version that the inventory asks for, or else the one that the cluster has or gets.
  returned: with RV(ansible_facts)
  type: str
api_url:
  description: The URL at which users reach the API.
  returned: with RV(ansible_facts)
  type: str
"""

# The action plugin does all the work.
ARGUMENT_SPEC = {
    "allow": {"type": "list", "elements": "str", "default": []},
    "checks": {"type": "str", "choices": ["all", "lead", "none"], "default": "all"},
    "read": {"type": "list", "elements": "str", "default": []},
    "versions": {"type": "str", "choices": ["chosen", "cluster", "upgrade"], "default": "chosen"},
}
