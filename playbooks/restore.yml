---
- name: Open the backup, and put its data and secrets in place
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Refuse a partial run
      ansible.builtin.import_tasks: tasks/whole_run.yml
    - name: Restore
      ansible.builtin.import_role: {name: boatyard.kube.restore, rolespec_validate: false}
    - name: Let bootstrap complete these hosts
      ansible.builtin.group_by:
        key: boatyard_restore
      changed_when: false

- name: Run the restored etcd
  hosts: "{{ groups | boatyard.kube.hosts_for('etcd') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Etcd
      # The timer comes later. A fault of the snapshots' folder must not keep the API down.
      ansible.builtin.import_role: {name: boatyard.kube.etcd, tasks_from: member, rolespec_validate: false}
      when: __restore_starts

- name: Run the API servers
  hosts: kube_control_plane
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Apiserver
      ansible.builtin.import_role: {name: boatyard.kube.apiserver, rolespec_validate: false}
      when: __restore_starts

- name: Match the restored Nodes to the hosts
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Finish
      ansible.builtin.import_role: {name: boatyard.kube.restore, tasks_from: finish, rolespec_validate: false}
      when: __restore_starts
      vars:
        __restore_nodes: "{{ query('boatyard.kube.members', 'control_plane') + groups.kube_node | default([]) }}"

- name: Complete the cluster
  ansible.builtin.import_playbook: bootstrap.yml
  when: __restore_completes
  vars:
    # A tag that chooses only tasks of bootstrap leaves this group without hosts.
    __within: boatyard_restore
    # The restore has already checked the version against the backup.
    __preflight_allow: [kube_version]
