---
- name: Compact and defragment etcd
  hosts: "{{ groups | boatyard.kube.hosts_for('etcd') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Defragment
      ansible.builtin.import_role: {name: boatyard.kube.defragment, rolespec_validate: false}
