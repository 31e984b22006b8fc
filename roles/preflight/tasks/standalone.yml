---
# A role that needs the other hosts runs this when it is used alone. Problems of other roles must not stop it.
- name: Read the cluster, if the host belongs to one
  ansible.builtin.include_tasks: main.yml
  when: query('boatyard.kube.members', 'control_plane') is truthy
  vars:
    __preflight_checks: "{{ 'lead' if __preflight_needs_primary | default(false) else 'none' }}"
