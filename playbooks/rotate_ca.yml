---
- name: Rotate the CAs and the service-account key
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  # The next phase may begin only when every host has finished this one.
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Rotate
      ansible.builtin.import_role: {name: boatyard.kube.rotate_ca, rolespec_validate: false}
