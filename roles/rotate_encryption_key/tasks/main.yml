---
- name: Preflight
  ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
  vars:
    __preflight_allow: [kube_version, etcd]

- name: See which keys the API servers run on
  boatyard.kube.internal.key_rotation:
    step: look
  when: __rotate_encryption_key_serves

- name: Let the API servers read with the new key, and then write with it
  ansible.builtin.include_tasks: phase.yml
  loop: [add, switch]
  loop_control:
    loop_var: __rotate_encryption_key_phase

- name: Rewrite the Secrets
  boatyard.kube.internal.key_rotation:
    step: rewrite
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  run_once: true
  register: __rotate_encryption_key_rewrite

- name: Prove that nothing needs the old keys, and drop them
  ansible.builtin.include_tasks: phase.yml
  loop: [drop, done]
  loop_control:
    loop_var: __rotate_encryption_key_phase

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      rotate_encryption_key:
        phase: "{{ __rotate_encryption_key.phase }}"
        key: "{{ __rotate_encryption_key.key }}"
        rewritten: "{{ __rotate_encryption_key_rewrite.rewritten }}"
        hosts: "{{ query('boatyard.kube.members', 'control_plane') }}"
    aggregate: false
  run_once: true
