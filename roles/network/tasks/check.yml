---
- name: Wait until the nodes are Ready with Cilium
  boatyard.kube.internal.ready_nodes:
    plan: ready_nodes_after_addons
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true

- name: Warn of what the network ignores
  boatyard.kube.internal.network_warnings:
    plan: network_warnings
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true

- name: Check that pod traffic passes between the nodes
  boatyard.kube.internal.pod_traffic:
    plan: pod_traffic

- name: Check that Services and DNS answer
  boatyard.kube.internal.node_check:
    plan: node_check
