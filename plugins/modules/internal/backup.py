from __future__ import annotations

DOCUMENTATION = """
module: backup
short_description: Save a cluster's state and images
description:
  - The task of the role C(boatyard.kube.backup), whose variables are its options. They may change in any release.
  - It needs M(boatyard.kube.internal.host_state) to have read the control planes and the etcd hosts.
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Back up, with boatyard.kube.internal.backup as the role's main task
  ansible.builtin.import_role: {name: boatyard.kube.backup}
  vars:
    backup_base_path: ~/backups/cluster
    backup_passphrase: "{{ vault_backup_passphrase }}"
"""

RETURN = """
export:
  description: The export, as M(boatyard.kube.image_export) returns it. Its C(id) is the backup's.
  returned: when the backup is in the store
  type: dict
summary:
  description: What was saved and where, what is not covered, and how to restore it, as text.
  returned: with RV(export)
  type: list
  elements: str
uncovered_volumes:
  description: The C(name), C(claim) and C(nodes) of each PersistentVolume. A backup holds none of their data.
  returned: with RV(export)
  type: list
  elements: dict
"""
