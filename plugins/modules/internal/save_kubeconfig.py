from __future__ import annotations

DOCUMENTATION = """
module: save_kubeconfig
short_description: Write the admin kubeconfig to the controller
description:
  - Run it on a control plane. It writes to the path in C(kube_admin_kubeconfig), and is skipped without one.
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Save the admin kubeconfig
  boatyard.kube.internal.save_kubeconfig:
  vars:
    kube_admin_kubeconfig: ~/.kube/config
  run_once: true
  no_log: true
"""

RETURN = """
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
"""
