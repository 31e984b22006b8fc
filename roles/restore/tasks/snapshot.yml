---
- name: List the members' snapshots
  boatyard.kube.internal.member_snapshots:
  any_errors_fatal: true

# It stays in memory, so the copy of the snapshot that a killed run leaves on the controller cannot be read.
- name: Make the key that encrypts the snapshot between the hosts
  ansible.builtin.set_fact:
    __restore_transfer_key: "{{ lookup('ansible.builtin.password', '/dev/null', chars='hexdigits', length=64) }}"
  run_once: true
  no_log: true
