---
- name: Back up the cluster
  hosts: "{{ 'localhost:all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Run on one host, with the variables of localhost
      ansible.builtin.import_tasks: tasks/localhost_variables.yml
      vars: {__localhost_roles: [backup, export_images]}
    - name: Backup
      ansible.builtin.import_role: {name: boatyard.kube.backup, rolespec_validate: false}
