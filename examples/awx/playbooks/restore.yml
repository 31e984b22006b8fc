---
- name: Restore the cluster
  ansible.builtin.import_playbook: boatyard.kube.restore
