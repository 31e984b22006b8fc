from __future__ import annotations

DOCUMENTATION = """
module: upgrade_check
short_description: Refuse an upgrade that is not safe
description:
  - Judges version skew and health from what M(boatyard.kube.inspect_host) has read, and reports every problem at once.
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.survey:

- name: Inspect the host
  boatyard.kube.inspect_host:

- name: Check versions and health
  boatyard.kube.upgrade_check:
  run_once: true
"""

RETURN = """
ansible_facts:
  description: Which snapshot M(boatyard.kube.upgrade_snapshot) is to take. Its form is private.
  returned: success
  type: dict
"""
