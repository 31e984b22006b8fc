---
- name: Read the host and its variables
  boatyard.kube.internal.host_state:
  register: __preflight_host_state

- name: Check all hosts together
  boatyard.kube.internal.preflight:
    read: "{{ __preflight_host_state.left_out + __preflight_passed_over }}"
    versions: "{{ 'upgrade' if __preflight_upgrade | default(false) else 'cluster' }}"
    allow: "{{ __preflight_allow | default([]) }}"
    checks: "{{ __preflight_checks | default('all') }}"
  run_once: true
  register: __preflight
