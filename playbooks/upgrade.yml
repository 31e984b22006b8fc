---
# The roles of bootstrap, in the order that version skew allows. Every play stops the run at its first failure.
# Tags are on plays and blocks, so that they also reach the tasks that a role includes.
- name: Check and prepare the hosts
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Choose the parts
      ansible.builtin.import_tasks: tasks/upgrade_parts.yml
    - name: Check and prepare for either part
      tags: always
      block:
        - name: Check the upgrade
          ansible.builtin.import_role: {name: boatyard.kube.upgrade, rolespec_validate: false}
          vars:
            __upgrade_skips_control_plane: "{{ __upgrade_control_plane is undefined }}"
            __upgrade_skips_nodes: "{{ __upgrade_nodes is undefined }}"
        - name: Host
          ansible.builtin.import_role: {name: boatyard.kube.host, rolespec_validate: false}
        - name: Pki
          ansible.builtin.import_role: {name: boatyard.kube.pki, rolespec_validate: false}

- name: Upgrade etcd
  hosts: "{{ groups | boatyard.kube.hosts_for('etcd') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tags: control_plane
  tasks:
    - name: Take a snapshot of etcd
      boatyard.kube.internal.upgrade_snapshot:
      # It reads the whole database.
      throttle: 1
    - name: Etcd
      # The timer comes later. A snapshot is recorded with the version of Kubernetes, which has not moved yet.
      ansible.builtin.import_role: {name: boatyard.kube.etcd, tasks_from: member, rolespec_validate: false}

- name: Upgrade the control plane
  hosts: kube_control_plane
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tags: control_plane
  tasks:
    - name: Apiserver
      ansible.builtin.import_role: {name: boatyard.kube.apiserver, rolespec_validate: false}
    - name: Controller manager
      ansible.builtin.import_role: {name: boatyard.kube.controller_manager, rolespec_validate: false}
    - name: Scheduler
      ansible.builtin.import_role: {name: boatyard.kube.scheduler, rolespec_validate: false}
    - name: Joining
      ansible.builtin.import_role: {name: boatyard.kube.joining, rolespec_validate: false}

- name: Upgrade a control plane's node
  hosts: kube_control_plane
  serial: 1
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tags: nodes
  tasks:
    - name: Node
      ansible.builtin.import_role: {name: boatyard.kube.upgrade, tasks_from: node, rolespec_validate: false}

- name: Upgrade a batch of workers
  hosts: "{{ groups | boatyard.kube.hosts_for('nodes') }}:!kube_control_plane"
  # A play does not see the inventory's variables by itself.
  serial: "{{ hostvars[groups.kube_node.0 | default(groups.all.0)].upgrade_batch | default(1, true) }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tags: nodes
  tasks:
    - name: Node
      ansible.builtin.import_role: {name: boatyard.kube.upgrade, tasks_from: node, rolespec_validate: false}

- name: Upgrade the addons
  hosts: "{{ groups | boatyard.kube.hosts_for('nodes') }}"
  gather_facts: false
  strategy: linear
  become: true
  any_errors_fatal: true
  vars_files: [vars/cluster.yml]
  tags: nodes
  tasks:
    - name: Addons
      ansible.builtin.import_role: {name: boatyard.kube.addons, rolespec_validate: false}
    - name: Check the network
      ansible.builtin.import_role: {name: boatyard.kube.network, tasks_from: check, rolespec_validate: false}
    - name: Kubelet authentication
      ansible.builtin.include_role: {name: boatyard.kube.kubelet_auth}
      when: kubelet_auth_enabled | default('') != ''

- name: Tidy up
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster') }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  tasks:
    - name: End the control plane's part
      tags: control_plane
      block:
        - name: Snapshots
          ansible.builtin.import_role: {name: boatyard.kube.etcd, tasks_from: snapshots, rolespec_validate: false}
          when: __preflight_host_state.runs is contains 'etcd'
    - name: End the nodes' part
      tags: nodes
      block:
        - name: Renewal
          ansible.builtin.import_role: {name: boatyard.kube.renewal, rolespec_validate: false}
        - name: Remove old releases
          boatyard.kube.internal.prune_releases:
        - name: Publish the result
          ansible.builtin.set_stats:
            data:
              upgrade:
                version: "{{ __preflight.version }}"
                api_url: "{{ __preflight.api_url }}"
                hosts: "{{ ansible_play_hosts }}"
            aggregate: false
          run_once: true # noqa: run-once[task]
