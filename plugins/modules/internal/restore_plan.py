from __future__ import annotations

DOCUMENTATION = """
module: restore_plan
short_description: Open a backup, and refuse a restore that cannot succeed
description:
  - A task of the role C(boatyard.kube.restore), whose variables are its options. They may change in any release.
  - It changes no host, and takes the place of M(boatyard.kube.internal.preflight).
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Read the host
  boatyard.kube.internal.host_state:

- name: Read the progress of an earlier restore
  boatyard.kube.internal.restore_step:
    step: look

- name: Open the newest backup
  boatyard.kube.internal.restore_plan:
    store: {base_path: ~/backups/cluster}
    store_host: localhost
    passphrase: "{{ vault_backup_passphrase }}"
  run_once: true
"""

RETURN = """
outdated:
  description: The hosts that were checked with other versions than the backup gives them.
  returned: with C(versions_only), and then alone
  type: list
  elements: str
backup:
  description: The backup's id. It is empty for a member's snapshot.
  returned: success
  type: str
snapshot:
  description: The name of the member's snapshot.
  returned: with C(snapshot)
  type: str
attempt:
  description: The id of this restore, which C(restore_again) takes.
  returned: with C(snapshot)
  type: str
course:
  description:
    - What is left to do. V(replace) starts by replacing etcd's data, V(resume) continues after that step, and
      V(complete) only runs C(bootstrap).
  returned: success
  type: str
has_images:
  description: Whether the backup saved any image.
  returned: success
  type: bool
preloads:
  description: Whether the nodes are to load those images.
  returned: success
  type: bool
mirror:
  description: The value that C(containerd_mirror) is to have; empty to leave it.
  returned: success
  type: str
"""
