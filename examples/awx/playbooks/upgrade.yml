---
- name: Upgrade
  ansible.builtin.import_playbook: boatyard.kube.upgrade
