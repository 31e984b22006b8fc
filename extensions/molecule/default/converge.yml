---
- name: Build the cluster
  ansible.builtin.import_playbook: boatyard.kube.bootstrap
