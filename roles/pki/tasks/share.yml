---
- name: Read the shared secrets
  boatyard.kube.pki_authority:
    plan: shared
    export: true
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  no_log: true
  register: __pki_shared

- name: Install the shared secrets
  boatyard.kube.pki_authority:
    plan: shared
    secrets: "{{ __pki_shared.secrets }}"
