from __future__ import annotations

DOCUMENTATION = """
name: preflight_fact
short_description: A fact that the preflight checks have set in this run
version_added: 0.2.0
author: The boatyard.kube maintainers
description:
  - Ignores the facts of earlier runs.
  - With a fact cache, C(ansible_facts) may hold what an earlier run found, such as a control plane that is gone.
options:
  _terms:
    description: The names of facts of M(boatyard.kube.internal.preflight).
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show the control plane that signs certificates in this run
  ansible.builtin.debug:
    msg: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') }}"
"""

RETURN = """
_raw:
  description: The value, or empty text if this run has not set it.
  type: raw
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._run_state import are_current


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        facts = variables.get("ansible_facts", {})
        return [facts.get(name, "") if are_current(facts) else "" for name in terms]
