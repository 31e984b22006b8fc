---
- name: Backup
  ansible.builtin.import_playbook: boatyard.kube.backup
