---
- name: Keep the CAs and shared keys
  boatyard.kube.internal.steps:
    plan:
      - step: authority
        options:
          directory: "{{ __pki_directory | default(omit) }}"
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true
  register: __pki_authority

- name: Read them for the control planes that lack them
  boatyard.kube.internal.steps:
    plan:
      - step: shared
        if: >-
          {{ __pki_receives is defined or lookup('boatyard.kube.preflight_fact', 'boatyard_lack_secrets') is truthy }}
        options:
          directory: "{{ __pki_directory | default(omit) }}"
          export: true
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true
  no_log: true
  register: __pki_shared

- name: Request the certificates that are due
  boatyard.kube.internal.steps:
    plan:
      - step: shared
        if: >-
          {{ __pki_receives
          | default(inventory_hostname in lookup('boatyard.kube.preflight_fact', 'boatyard_lack_secrets')) }}
        options:
          directory: "{{ __pki_directory | default(omit) }}"
          secrets: "{{ __pki_shared.secrets | default(omit) }}"
      - step: requests
        options:
          directory: "{{ __pki_directory | default(omit) }}"
          authorities: "{{ __pki_authority.certificates }}"
  register: __pki_due

- name: Sign them
  boatyard.kube.internal.steps:
    plan:
      - step: signing
        if: "{{ __pki_due.requests is truthy }}"
        options:
          directory: "{{ __pki_directory | default(omit) }}"
          requests: "{{ __pki_due.requests }}"
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  register: __pki_issued

- name: Install them
  boatyard.kube.internal.steps:
    plan:
      - step: certificates
        if: "{{ __pki_due.requests is truthy }}"
        options:
          directory: "{{ __pki_directory | default(omit) }}"
          signed: "{{ __pki_issued.signed | default(omit) }}"
