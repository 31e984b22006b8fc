---
- name: Issue userdata
  ansible.builtin.import_playbook: boatyard.kube.userdata
