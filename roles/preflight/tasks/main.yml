---
- name: Read the host and its variables
  boatyard.kube.internal.host_state:
  register: __preflight_host_state

- name: Read the control planes that have not run that task
  boatyard.kube.internal.host_state:
    optional: true
  # Ansible reads the loop even where a condition keeps the whole role from running.
  loop: "{{ [] if __preflight_host_state is skipped else __preflight_host_state.left_out + __preflight_passed_over }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true
  register: __preflight_others
  failed_when: __preflight_others is failed and __preflight_checks | default('all') != 'none'

- name: Choose the versions that are unset
  boatyard.kube.internal.choose_versions:
    upgrade: "{{ __preflight_upgrade | default(false) }}"
  run_once: true
  register: __preflight_versions

- name: Check again the hosts that get other versions
  boatyard.kube.internal.host_state:
    again: true
  loop: "{{ __preflight_versions.outdated | default([]) }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true

- name: Check all hosts together
  boatyard.kube.internal.preflight:
    allow: "{{ __preflight_allow | default([]) }}"
    checks: "{{ __preflight_checks | default('all') }}"
  run_once: true
  register: __preflight
