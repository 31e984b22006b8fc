from __future__ import annotations

DOCUMENTATION = """
module: addons
short_description: Apply a cluster's addons, and prune those that are no longer listed
description:
  - Applies CoreDNS and the user's addons server-side, and keeps a list of them in the cluster. Runs on a control plane.
  - Installs, upgrades and uninstalls the Helm releases of C(addons_charts), and that of Cilium.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Apply the addons
  boatyard.kube.internal.addons:
    plan: addons
"""

RETURN = """
actions:
  description: The objects and Helm releases that were created, updated and deleted.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, installing_pyyaml, run_module
from ...module_utils._addons.addons import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(installing_pyyaml(run), ARGUMENT_SPEC)
