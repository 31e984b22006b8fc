---
- name: Take the cluster off the hosts
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Make sure that the inventory has a cluster
      ansible.builtin.assert:
        that: group_names | intersect(['kube_control_plane', 'kube_node', 'etcd']) | length > 0
        fail_msg: There is no host in the groups kube_control_plane, kube_node or etcd.
        quiet: true
      become: false
    - name: Reset
      ansible.builtin.import_role: {name: boatyard.kube.reset, rolespec_validate: false}
