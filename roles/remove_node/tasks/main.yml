---
- name: Read the hosts
  boatyard.kube.internal.host_state:
    optional: true
  register: __remove_node_host_state

- name: Ignore unreachable hosts
  ansible.builtin.meta: end_host
  when: not __remove_node_host_state.reached

- name: Remove the nodes
  module_defaults:
    boatyard.kube.internal.node_removal:
      hosts: "{{ remove_node_hosts }}"
      timeout: "{{ remove_node_timeout }}"
      force: "{{ remove_node_force }}"
  block:
    - name: Check that the cluster can spare them
      boatyard.kube.internal.node_removal:
        stage: judge
      run_once: true
      register: __remove_node

    - name: Drain them
      boatyard.kube.internal.node_removal:
        stage: drain
      delegate_to: "{{ __remove_node.lead }}"
      run_once: true

    # While its etcd member still answers, it can take itself out of the kubernetes Service.
    - name: Stop their API servers
      ansible.builtin.systemd_service:
        name: kube-apiserver
        state: stopped
      when: inventory_hostname in __remove_node.api_servers

    - name: Take them out of etcd
      boatyard.kube.internal.node_removal:
        stage: etcd
      delegate_to: "{{ __remove_node.etcd_lead }}"
      run_once: true
      when: __remove_node.leaving | length > 0

    - name: Reset the removed hosts
      boatyard.kube.host_reset:
      when: inventory_hostname in __remove_node.hosts

    - name: Delete their Nodes
      boatyard.kube.internal.node_removal:
        stage: forget
      delegate_to: "{{ __remove_node.lead }}"
      run_once: true

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      remove_node:
        nodes: "{{ __remove_node.nodes }}"
    aggregate: false
  run_once: true
