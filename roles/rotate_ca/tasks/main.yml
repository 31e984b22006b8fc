---
- name: Make sure that every host takes part
  ansible.builtin.assert:
    that: __rotate_ca_absent | length == 0
    fail_msg: >-
      A rotation needs every host of the cluster, but {{ __rotate_ca_absent | join(', ') }} is not in the run.
      Drop --limit, or remove the node first.
    quiet: true
  vars:
    __rotate_ca_absent: "{{ __rotate_ca_hosts | default(ansible_play_hosts_all) | difference(ansible_play_hosts) }}"
  run_once: true

- name: Go through the phases
  ansible.builtin.include_tasks: phase.yml
  loop: [trust, reissue, retire, done]
  loop_control:
    loop_var: __rotate_ca_phase
