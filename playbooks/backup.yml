---
- name: Back up the cluster
  hosts: "{{ 'localhost:all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Stand in for localhost
      ansible.builtin.import_tasks: tasks/stand_in.yml
      vars: {__stand_in_roles: [backup, export_images]}
    - name: Backup
      ansible.builtin.import_role: {name: boatyard.kube.backup, rolespec_validate: false}
