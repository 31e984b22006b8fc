---
- name: Remove nodes from the cluster
  hosts: "{{ groups | boatyard.kube.hosts_for('removal', remove_node_hosts | default([])) }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Remove
      ansible.builtin.import_role: {name: boatyard.kube.remove_node, rolespec_validate: false}
