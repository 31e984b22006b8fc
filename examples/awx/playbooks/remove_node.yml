---
- name: Remove nodes
  ansible.builtin.import_playbook: boatyard.kube.remove_node
