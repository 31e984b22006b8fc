---
# Every play stops the run at its first failure. Without adopt_confirm, only the first has hosts.
- name: Read and describe the cluster
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Refuse a partial run
      ansible.builtin.import_tasks: tasks/whole_run.yml
    - name: Plan
      ansible.builtin.import_role: {name: boatyard.kube.adopt, rolespec_validate: false}

- name: Prepare the hosts
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster', within='boatyard_adoption_converts') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  vars: {__adopting: true}
  tasks:
    - name: Prepare
      ansible.builtin.import_role: {name: boatyard.kube.adopt, tasks_from: prepare, rolespec_validate: false}

- name: Convert a host
  hosts: "{{ groups | boatyard.kube.hosts_for('adopted_in_turn', within='boatyard_adoption_converts') }}"
  serial: 1
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  vars: {__adopting: true}
  tasks:
    - name: Host
      ansible.builtin.include_role: {name: boatyard.kube.adopt, tasks_from: host, rolespec_validate: false}
      when: __preflight_host_state.due

- name: Leave the other tool behind
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster', within='boatyard_adoption') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  vars: {__adopting: true}
  tasks:
    - name: Finish
      ansible.builtin.import_role: {name: boatyard.kube.adopt, tasks_from: finish, rolespec_validate: false}

- name: Add the timers and the addons, and check the cluster
  ansible.builtin.import_playbook: bootstrap.yml
  vars: {__adopting: true, __within: boatyard_adoption}

- name: End the adoption
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster', within='boatyard_adoption') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  vars: {__adopting: true}
  tasks:
    - name: End
      ansible.builtin.import_role: {name: boatyard.kube.adopt, tasks_from: end, rolespec_validate: false}
