---
- name: Let the route keepers read the nodes
  boatyard.kube.manifests:
    plan: network_rights
  delegate_to: "{{ ansible_facts.boatyard_lead | default(inventory_hostname) }}"
  run_once: true

- name: Run the route keeper
  boatyard.kube.component:
    plan: network

- name: Wait until the nodes are Ready
  boatyard.kube.nodes:
    plan: ready_nodes
  delegate_to: "{{ ansible_facts.boatyard_lead | default(inventory_hostname) }}"
  run_once: true
