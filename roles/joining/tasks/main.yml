---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Turn joining on or off
  boatyard.kube.internal.joining:
    plan: joining
  # Each control plane also writes the objects that they share.
  throttle: 1
