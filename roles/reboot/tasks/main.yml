---
- name: Preflight
  ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
  vars:
    # A reboot applies nothing of the inventory, so what bootstrap would refuse to apply is no obstacle.
    __preflight_checks: "{{ 'lead' if query('boatyard.kube.members', 'control_plane') else 'all' }}"

- name: Inspect the host
  boatyard.kube.internal.inspect_host:
    patience: 20

- name: Inspect the control planes that are not in the play
  boatyard.kube.internal.inspect_host:
  loop: "{{ __preflight_host_state.left_out }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true

- name: Find out what the host needs
  boatyard.kube.internal.reboot_host:
    stage: read
  register: __reboot

- name: Check that the reboots are safe
  boatyard.kube.internal.reboot_check:
  run_once: true

- name: Look for pods that would be lost
  boatyard.kube.internal.reboot_node:
    state: drained
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  check_mode: true
  diff: false
  changed_when: false
  when: __reboot.leaves

- name: Put an interrupted turn first
  ansible.builtin.group_by:
    key: boatyard_unfinished_reboot
  changed_when: false
  when: __reboot.unfinished

- name: Show what is to be done with the host
  ansible.builtin.debug:
    msg: "{{ __reboot.intent }}"

- name: Publish the host's state
  ansible.builtin.set_stats:
    data:
      reboot: "{{ {inventory_hostname: {'state': __reboot.state, 'reasons': [], 'packages': []}} }}"
