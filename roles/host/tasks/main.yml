---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

# Every host's files and flags are checked before any host's service is touched.
- name: Fetch and check the binaries
  boatyard.kube.internal.artifacts:
    plan: downloads
  any_errors_fatal: true

- name: Prepare the operating system
  boatyard.kube.internal.host_setup:
    plan: host
