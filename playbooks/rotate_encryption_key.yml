---
- name: Rotate the key that encrypts Secrets
  hosts: "{{ groups | boatyard.kube.hosts_for('control_planes') }}"
  gather_facts: false
  strategy: linear
  become: true
  # The next phase may begin only when every control plane has finished this one.
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Rotate
      ansible.builtin.import_role: {name: boatyard.kube.rotate_encryption_key, rolespec_validate: false}
