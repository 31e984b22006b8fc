---
- name: Certificates
  ansible.builtin.import_playbook: boatyard.kube.certificates
