from __future__ import annotations

DOCUMENTATION = """
module: cluster_summary
short_description: Say what a run has built, and what to do next
description:
  - Prints the version, the nodes, the API's address, where the kubeconfig is, and the next command.
  - It needs the role C(preflight), and is delegated to a control plane, which it does not call.
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Read and check the hosts
  ansible.builtin.import_role: {name: boatyard.kube.preflight}

- name: Show the cluster
  boatyard.kube.internal.cluster_summary:
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  run_once: true
"""

RETURN = """
msg:
  description: The summary.
  returned: success
  type: list
  elements: str
"""

from typing import Any

ARGUMENT_SPEC: dict[str, Any] = {}
