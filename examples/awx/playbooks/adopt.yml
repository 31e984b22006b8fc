---
- name: Adopt a cluster
  ansible.builtin.import_playbook: boatyard.kube.adopt
