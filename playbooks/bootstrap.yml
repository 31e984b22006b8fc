---
# It runs the steps of the components' roles, several in a task, because each task costs every host a round trip.
# The playbooks adopt and restore set __within to a group that has hosts only when they are ready for this one.
- name: Check and prepare the hosts
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster', within=__within | default('')) }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  vars: {__dry_run_done: true}
  tags: [control_plane, nodes]
  tasks:
    # The preflight role checks the imported roles' variables for every host, so they need not be checked again.
    - name: Preflight
      ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
      tags: [addons, kubeconfig]

    # Every host's files and flags are checked before any host's service is touched.
    - name: Fetch and check the binaries
      boatyard.kube.internal.steps:
        plan: [downloads]
        dry_run_first: true
      any_errors_fatal: true

    - name: Prepare the operating system
      boatyard.kube.internal.steps:
        plan: [host]

    - name: Pki
      ansible.builtin.import_role: {name: boatyard.kube.pki, tasks_from: issue, rolespec_validate: false}

- name: Run etcd
  hosts: "{{ groups | boatyard.kube.hosts_for('etcd', within=__within | default('')) }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  vars: {__dry_run_done: true}
  tags: control_plane
  tasks:
    - name: Etcd
      ansible.builtin.import_role: {name: boatyard.kube.etcd, tasks_from: member, rolespec_validate: false}

- name: Run the control plane
  hosts: "{{ groups | boatyard.kube.hosts_for('control_planes', within=__within | default('')) }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  vars: {__dry_run_done: true}
  tags: control_plane
  tasks:
    - name: Apiserver
      ansible.builtin.import_role: {name: boatyard.kube.apiserver, tasks_from: server, rolespec_validate: false}

    - name: Kubeconfigs
      ansible.builtin.import_role: {name: boatyard.kube.apiserver, tasks_from: save, rolespec_validate: false}
      tags: kubeconfig

    - name: Run the controller manager and the scheduler, and turn joining on or off
      boatyard.kube.internal.steps:
        plan:
          - controller_manager
          - scheduler
          # Each control plane also writes the objects that they share.
          - {step: joining, one_at_a_time: true}

- name: Run the nodes
  hosts: "{{ groups | boatyard.kube.hosts_for('nodes', within=__within | default('')) }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  vars: {__dry_run_done: true}
  tags: nodes
  tasks:
    - name: Load any images and credential providers
      ansible.builtin.include_tasks: "tasks/{{ 'before_kubelet' if __is_wanted else 'nothing' }}.yml"
      vars:
        __is_wanted: >-
          {{ kube_artifact_dir | default('') is truthy
          or preload_images_base_path is defined or credential_provider_providers is defined }}

    - name: Run containerd and the kubelet
      boatyard.kube.internal.steps:
        plan: [balancer, containerd, kubelet]

    - name: Label and taint the nodes, and grant their rights
      boatyard.kube.internal.steps:
        # The encapsulation comes before the rights, by which a cluster of an older release is told from a new one.
        plan: [nodes, first_encapsulation, network_rights, renewal_rights]
      delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
      run_once: true # noqa: run-once[task]

    - name: Run kube-proxy and the pod network
      boatyard.kube.internal.steps:
        # The network is the last of the API's clients to move away from a balancer.
        plan: [proxy, other_network, network, netfilter, unused_balancer]

    - name: Wait until the nodes are Ready, and apply the addons
      boatyard.kube.internal.steps:
        plan:
          - {step: ready_nodes, tag: nodes}
          - {step: encapsulation, tag: nodes}
          - {step: addons, tag: addons}
          - ready_nodes_after_addons
          - network_warnings
      delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
      run_once: true # noqa: run-once[task]
      tags: addons

- name: Check the cluster
  hosts: "{{ groups | boatyard.kube.hosts_for('cluster', within=__within | default('')) }}"
  gather_facts: false
  strategy: linear
  become: true
  vars_files: [vars/cluster.yml]
  vars: {__dry_run_done: true}
  tags: nodes
  tasks:
    - name: Start the timers, and check pod traffic, Services and DNS
      boatyard.kube.internal.steps:
        plan:
          - {step: etcd_snapshots, tag: control_plane, if: "{{ 'etcd' in __preflight_host_state.runs }}"}
          - {step: renewal, tag: nodes}
          - pod_traffic
          - node_check
      tags: [control_plane, addons]

    # It comes late, so that a new cluster is whole even if its ConfigMap is not there yet.
    - name: Set up any kubelet authentication
      ansible.builtin.include_tasks: "tasks/{{ 'kubelet_auth' if __is_wanted else 'nothing' }}.yml"
      vars:
        __is_wanted: "{{ kubelet_auth_enabled | default('') != '' and 'node' in __preflight_host_state.runs }}"

    - name: Report
      run_once: true # noqa: run-once[task]
      tags: [control_plane, addons, kubeconfig]
      block:
        - name: Publish the result
          ansible.builtin.set_stats:
            data:
              bootstrap:
                version: "{{ __preflight.version }}"
                api_url: "{{ __preflight.api_url }}"
                nodes: >-
                  {{ ansible_play_hosts | select('in', kube_control_plane_hosts + groups.kube_node | default([])) }}
            aggregate: false

        - name: Show the cluster
          boatyard.kube.internal.cluster_summary:
          delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
