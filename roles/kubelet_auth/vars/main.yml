---
# An empty value, as a survey gives it, stands for the default too.
__kubelet_auth_usual_api_host: >-
  {{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or groups.kube_control_plane[0] | default('') }}
__kubelet_auth_usual_directory: /etc/virtual-kubelet/{{ kubelet_auth_virtual_name }}
__kubelet_auth_usual_sans: >-
  {{ [hostvars[inventory_hostname].ansible_host | default(inventory_hostname)] if kubelet_auth_virtual_name else [] }}
__kubelet_auth_api_host: "{{ kubelet_auth_api_host or __kubelet_auth_usual_api_host or inventory_hostname }}"
__kubelet_auth_directory: "{{ kubelet_auth_virtual_directory or __kubelet_auth_usual_directory }}"
__kubelet_auth_ca_directory: "{{ kubelet_auth_virtual_ca_directory or '/etc/kubernetes/pki' }}"
__kubelet_auth_sans: >-
  {{ __kubelet_auth_usual_sans if kubelet_auth_virtual_sans in ['', none] else kubelet_auth_virtual_sans }}

# Null turns it off, and the empty answer of a survey leaves it on.
__kubelet_auth_on: >-
  {{ kubelet_auth_enabled | default('') | string | trim | lower != 'none'
     and kubelet_auth_enabled | default('') | boatyard.kube.boolean('kubelet_auth_enabled', true) }}
__kubelet_auth_holder: "{{ [inventory_hostname, kubelet_auth_virtual_name] | select | join('/') }}"
__kubelet_auth_certificates:
  - name: client
    common_name: system:node:{{ kubelet_auth_virtual_name }}
    organizations: [system:nodes]
    usages: [client]
    owner: "{{ kubelet_auth_virtual_owner }}"
    days: "{{ kubelet_auth_virtual_days }}"
  - name: server
    common_name: system:node:{{ kubelet_auth_virtual_name }}
    organizations: [system:nodes]
    usages: [server]
    sans: "{{ [kubelet_auth_virtual_name, __kubelet_auth_sans] | flatten }}"
    owner: "{{ kubelet_auth_virtual_owner }}"
    days: "{{ kubelet_auth_virtual_days }}"
