---
- name: Apply CoreDNS
  boatyard.kube.manifests:
    plan: addons
  delegate_to: "{{ ansible_facts.boatyard_lead | default(inventory_hostname) }}"
  run_once: true
