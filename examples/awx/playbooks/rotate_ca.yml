---
- name: Rotate the CAs
  ansible.builtin.import_playbook: boatyard.kube.rotate_ca
