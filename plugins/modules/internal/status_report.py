from __future__ import annotations

DOCUMENTATION = """
module: status_report
short_description: Report on a cluster's health and its drift from the inventory
description:
  - Puts together what M(boatyard.kube.internal.inspect_host) has read.
  - If C(backup_base_path) or C(export_images_base_path) is set, it asks that store for the newest backup.
options:
  hosts:
    description: All hosts of the cluster, so that the nodes of hosts outside the play are not reported as unknown.
    type: list
    elements: str
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.internal.host_state:

- name: Inspect the host
  boatyard.kube.internal.inspect_host:

- name: Make the report
  boatyard.kube.internal.status_report:
  run_once: true
  register: report
"""

RETURN = """
lines:
  description: The report as text.
  returned: success
  type: list
  elements: str
summary:
  description: The report as data, with the keys that the manual of the playbook C(status) lists.
  returned: success
  type: dict
passed:
  description: False if C(status_strict) is set and there is a problem or drift.
  returned: success
  type: bool
"""

ARGUMENT_SPEC = {"hosts": {"type": "list", "elements": "str"}}
