from __future__ import annotations

DOCUMENTATION = """
module: choose_versions
short_description: Choose the versions that the inventory leaves unset
description:
  - Changes nothing. The later tasks of the run plan with the versions that the control planes and etcd members have.
  - For a new cluster, the host asks C(kube_artifact_mirror) which release of Kubernetes it has.
options:
  upgrade:
    description: Whether the parts other than Kubernetes move up to their defaults.
    type: bool
    default: false
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.internal.host_state:

- name: Choose the versions
  boatyard.kube.internal.choose_versions:
  run_once: true
"""

RETURN = """
outdated:
  description: The hosts that M(boatyard.kube.internal.host_state) checked with other versions, and must check again.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._host import mirror_probe

ARGUMENT_SPEC = {**PLANNED_SPEC, "upgrade": {"type": "bool", "default": False}}

if __name__ == "__main__":
    run_module(mirror_probe.run, ARGUMENT_SPEC)
