---
- name: List and renew the certificates
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Stop without a cluster
      ansible.builtin.fail:
        msg: The inventory has no host in the groups kube_control_plane, kube_node and etcd.
      when: group_names | intersect(['kube_control_plane', 'kube_node', 'etcd']) | length == 0

    - name: Certificates
      ansible.builtin.import_role: {name: boatyard.kube.certificates}
