from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
version_added: 0.1.0
author: The boatyard.kube maintainers
options: {}
attributes:
  check_mode:
    description: Reports what it would change, and changes nothing.
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
"""

    PLAN = """
options:
  plan:
    description:
      - The part of the host's plan to take the other options from.
      - The plan is computed from the C(kube_*) variables and those of the roles.
    type: str
"""

    SPEC = """
options:
  spec:
    description: What the controller computes from O(plan). Never set it; its form is private.
    type: str
"""

    ROLLING_RESTART = """
options:
  in_turn:
    description: Whether to restart without waiting for other hosts. The controller sets it once no other host restarts.
    type: bool
    default: false
"""
