---
- name: Report on the cluster
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Status
      ansible.builtin.import_role: {name: boatyard.kube.status, rolespec_validate: false}
      vars:
        __status_hosts: "{{ query('boatyard.kube.members', 'control_plane', 'etcd') + groups.kube_node | default([]) }}"
