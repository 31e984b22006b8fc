---
- name: Read the cluster, unless a role has
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: alone}
  when: __preflight_host_state is undefined

- name: Run kube-proxy
  boatyard.kube.internal.component:
    plan: proxy
