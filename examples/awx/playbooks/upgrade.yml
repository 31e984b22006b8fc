---
- name: Upgrade
  ansible.builtin.import_playbook: boatyard.kube.upgrade

- name: Status
  ansible.builtin.import_playbook: boatyard.kube.status
