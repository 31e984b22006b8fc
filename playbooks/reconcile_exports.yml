---
- name: Run the cluster's ClusterImageExport objects
  hosts: "{{ 'localhost:all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  pre_tasks:
    - name: Run on one host, with the variables of localhost
      ansible.builtin.import_tasks: tasks/localhost_variables.yml
      vars: {__localhost_roles: [reconcile_exports]}
  roles:
    - role: boatyard.kube.reconcile_exports
      reconcile_exports_control_plane: "{{ groups.kube_control_plane | default([]) }}"
