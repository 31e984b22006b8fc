---
- name: Issue userdata for machines that join by themselves
  hosts: "{{ groups | boatyard.kube.hosts_for('control_planes') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Preflight
      ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
    - name: Userdata
      ansible.builtin.import_role: {name: boatyard.kube.userdata, rolespec_validate: false}
