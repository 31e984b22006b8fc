---
- name: Download for an air gap
  ansible.builtin.import_playbook: boatyard.kube.download
