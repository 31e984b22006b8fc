---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  # Other roles go on without a primary control plane, but this one must not, since it would make new CAs.
  when: __preflight_host_state is undefined or (__preflight is defined and __preflight.version is undefined)
  vars: {__preflight_needs_primary: true}

- name: Issue the certificates
  ansible.builtin.import_tasks: issue.yml
