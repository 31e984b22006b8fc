---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Run the API server
  ansible.builtin.import_tasks: server.yml

- name: Save its kubeconfigs
  ansible.builtin.import_tasks: save.yml
