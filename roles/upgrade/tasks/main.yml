---
- name: Preflight
  ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
  vars:
    __preflight_allow: [kube_version]
    __preflight_upgrade: true

- name: Inspect the host
  boatyard.kube.internal.inspect_host:
    patience: 20

- name: Inspect the control planes that are not in the play
  boatyard.kube.internal.inspect_host:
  loop: "{{ __preflight_host_state.left_out }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true

- name: Check versions and health
  boatyard.kube.internal.upgrade_check:
    nodes_only: "{{ __upgrade_skips_control_plane | default(false) }}"
  run_once: true

- name: Look for pods that a drain would lose
  boatyard.kube.internal.upgrade_node:
    state: drained
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  check_mode: true
  diff: false
  changed_when: false
  when: not __upgrade_skips_nodes | default(false)
