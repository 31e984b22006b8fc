---
- name: Preflight
  ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
  vars:
    __preflight_allow: [kube_version]

- name: Make sure that every host takes part
  ansible.builtin.assert:
    that: __rotate_ca_absent | length == 0
    fail_msg: >-
      A rotation needs every host of the cluster, but {{ __rotate_ca_absent | join(', ') }} is not in the run.
      Drop --limit, or remove the node first.
    quiet: true
  vars:
    __rotate_ca_absent: "{{ __rotate_ca_hosts | difference(ansible_play_hosts) }}"
  run_once: true

- name: Go through the phases
  ansible.builtin.include_tasks: phase.yml
  loop: [trust, reissue, retire, done]
  loop_control:
    loop_var: __rotate_ca_phase

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      rotate_ca:
        phase: "{{ __rotate_ca.phase }}"
        hosts: "{{ ansible_play_hosts }}"
    aggregate: false
  run_once: true
