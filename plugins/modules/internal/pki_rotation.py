from __future__ import annotations

DOCUMENTATION = """
module: pki_rotation
short_description: Move the rotation of a cluster's CAs to its next phase
description:
  - The role C(boatyard.kube.rotate_ca) runs it on a control plane, and brings every host to each phase.
  - Fails, with a list, while pods, nodes or tokens would break in the next phase.
options:
  phase:
    description: The phase to enter. Nothing is done unless it is the next one.
    type: str
    choices: [trust, reissue, retire, done]
    required: true
requirements:
  - cryptography 3.4 or newer, on the host
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
  - boatyard.kube.pki.sources
  - boatyard.kube.pki.cfssl
"""

EXAMPLES = """
- name: Begin a rotation, which the next bootstrap spreads
  boatyard.kube.internal.pki_rotation:
    plan: rotation
    phase: trust
"""

RETURN = """
phase:
  description: The phase that the cluster is in now.
  returned: success
  type: str
retiring_key_ids:
  description: The service-account keys that are being replaced, as tokens name them.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, prefer_python_with, run_module
from ...module_utils._pki import sources
from ...module_utils._pki.rotation.phases import run
from ...module_utils._pki.rotation.rotation_record import PHASES

ARGUMENT_SPEC = {
    **PLANNED_SPEC,
    **sources.SOURCE_OPTIONS,
    "phase": {"type": "str", "choices": list(PHASES), "required": True},
}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(run, ARGUMENT_SPEC)
