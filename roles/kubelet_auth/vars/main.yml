---
__kubelet_auth_on: "{{ kubelet_auth_enabled | default(true) | bool }}"
__kubelet_auth_api_host: "{{ kubelet_auth_api_host or inventory_hostname }}"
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
    sans: "{{ [kubelet_auth_virtual_name] + kubelet_auth_virtual_sans }}"
    owner: "{{ kubelet_auth_virtual_owner }}"
    days: "{{ kubelet_auth_virtual_days }}"
