---
- name: Run a cfssl server
  ansible.builtin.import_playbook: cfssl.yml

- name: Build a cluster on it
  ansible.builtin.import_playbook: boatyard.kube.bootstrap
