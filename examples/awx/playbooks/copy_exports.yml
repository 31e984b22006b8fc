---
- name: Copy exports and backups
  ansible.builtin.import_playbook: boatyard.kube.copy_exports
