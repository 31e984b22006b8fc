from __future__ import annotations

DOCUMENTATION = """
module: reboot_check
short_description: Refuse reboots that are not safe
description:
  - Checks what M(boatyard.kube.internal.inspect_host) and M(boatyard.kube.internal.reboot_host) have read.
  - Reports every problem at once.
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.internal.host_state:

- name: Inspect the host
  boatyard.kube.internal.inspect_host:

- name: Find out whether it needs a reboot
  boatyard.kube.internal.reboot_host:
    stage: read
  vars:
    reboot_only_if_needed: true

- name: Check that the reboots are safe
  boatyard.kube.internal.reboot_check:
  run_once: true
"""

RETURN = """
changed:
  description: It is always false.
  returned: success
  type: bool
"""
