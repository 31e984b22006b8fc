---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Run the member
  ansible.builtin.import_tasks: member.yml

- name: Take snapshots on a timer
  ansible.builtin.import_tasks: snapshots.yml
