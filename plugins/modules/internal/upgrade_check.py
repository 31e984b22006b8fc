from __future__ import annotations

DOCUMENTATION = """
module: upgrade_check
short_description: Refuse an upgrade that is not safe
description:
  - Checks version skew and health in what M(boatyard.kube.internal.inspect_host) has read.
  - Reports every problem at once.
options:
  nodes_only:
    description: Whether the run leaves the control plane and etcd as they are. They must then be upgraded already.
    type: bool
    default: false
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.internal.host_state:

- name: Inspect the host
  boatyard.kube.internal.inspect_host:

- name: Check versions and health
  boatyard.kube.internal.upgrade_check:
  run_once: true
"""

RETURN = """
ansible_facts:
  description: Which snapshot M(boatyard.kube.internal.upgrade_snapshot) is to take. Its form is private.
  returned: success
  type: dict
"""

ARGUMENT_SPEC = {"nodes_only": {"type": "bool", "default": False}}
