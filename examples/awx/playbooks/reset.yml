---
- name: Reset the hosts
  ansible.builtin.import_playbook: boatyard.kube.reset
