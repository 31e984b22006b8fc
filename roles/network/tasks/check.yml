---
- name: Wait until the nodes are Ready with Cilium
  boatyard.kube.internal.ready_nodes:
    plan: ready_nodes_after_addons
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true

- name: Check that Services and DNS answer
  boatyard.kube.internal.node_check:
    plan: node_check
