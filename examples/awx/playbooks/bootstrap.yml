---
- name: Bootstrap
  ansible.builtin.import_playbook: boatyard.kube.bootstrap

- name: Status
  ansible.builtin.import_playbook: boatyard.kube.status
