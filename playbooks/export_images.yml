---
- name: Back up the cluster's images
  hosts: "{{ 'localhost:all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  pre_tasks:
    - name: Run on one host, with the variables of localhost
      ansible.builtin.import_tasks: tasks/localhost_variables.yml
      vars: {__localhost_roles: [export_images]}
  roles:
    - role: boatyard.kube.export_images
      export_images_control_plane: "{{ groups.kube_control_plane | default([]) }}"
