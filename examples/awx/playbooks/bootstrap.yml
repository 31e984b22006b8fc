---
- name: Bootstrap
  ansible.builtin.import_playbook: boatyard.kube.bootstrap
