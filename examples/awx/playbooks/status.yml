---
- name: Status
  ansible.builtin.import_playbook: boatyard.kube.status
