---
- name: Defragment etcd
  ansible.builtin.import_playbook: boatyard.kube.defragment
