---
- name: Apply the addons
  boatyard.kube.addons:
    plan: addons
  delegate_to: "{{ ansible_facts.boatyard_lead | default(inventory_hostname) }}"
  run_once: true
