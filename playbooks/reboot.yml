---
# Every play stops the run at its first failure.
- name: Check the hosts
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Check the reboots
      ansible.builtin.import_role: {name: boatyard.kube.reboot, rolespec_validate: false}

- name: Reboot an etcd host or a control plane
  hosts: "{{ groups | boatyard.kube.hosts_for('rebooted_singly') }}"
  serial: 1
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Host
      ansible.builtin.include_role: {name: boatyard.kube.reboot, tasks_from: host, rolespec_validate: false}
      when: __reboot.due

- name: Reboot a batch of workers
  hosts: "{{ groups | boatyard.kube.hosts_for('rebooted_in_batches') }}"
  # A play does not see the inventory's variables by itself.
  serial: "{{ hostvars[groups.kube_node.0 | default(groups.all.0)].reboot_batch | default(1, true) }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Host
      ansible.builtin.include_role: {name: boatyard.kube.reboot, tasks_from: host, rolespec_validate: false}
      when: __reboot.due

- name: Tidy up
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Remove the notes of this run
      boatyard.kube.internal.reboot_host:
        stage: forget
      when: __reboot.recorded
