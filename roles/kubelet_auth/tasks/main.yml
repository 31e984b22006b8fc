---
- name: Grant the rights
  boatyard.kube.kubelet_auth_rights:
    holder: "{{ __kubelet_auth_holder }}"
    kubeconfig: "{{ kubelet_auth_admin_kubeconfig }}"
    client_ca_configmap: "{{ kubelet_auth_client_ca_configmap or omit }}"
    exclude_fingerprints: "{{ kubelet_auth_exclude_fingerprints }}"
    apiserver_user: "{{ kubelet_auth_apiserver_user }}"
    metrics_readers: "{{ kubelet_auth_metrics_readers }}"
    configmap_readers: "{{ kubelet_auth_configmap_readers }}"
    virtual_name: "{{ kubelet_auth_virtual_name }}"
    virtual_cluster_roles: "{{ kubelet_auth_virtual_cluster_roles }}"
  delegate_to: "{{ __kubelet_auth_api_host }}"
  when: __kubelet_auth_on
  register: __kubelet_auth_rights

- name: Give the virtual kubelet its identity
  ansible.builtin.include_tasks: virtual.yml
  when:
    - __kubelet_auth_on
    - kubelet_auth_virtual_name is truthy

- name: Keep the client CA, its timer and the kubelet's flags
  boatyard.kube.kubelet_auth_node:
    state: "{{ 'present' if __kubelet_auth_on else 'absent' }}"
    kubeconfig: "{{ kubelet_auth_kubeconfig }}"
    context: "{{ kubelet_auth_context }}"
    client_ca_configmap: "{{ kubelet_auth_client_ca_configmap or omit }}"
    client_ca_file: "{{ kubelet_auth_client_ca_file }}"
    client_ca_data: "{{ kubelet_auth_client_ca_data }}"
    exclude_fingerprints: "{{ kubelet_auth_exclude_fingerprints }}"
    dest: "{{ kubelet_auth_dest }}"
    interval: "{{ kubelet_auth_interval }}"
    restart: "{{ kubelet_auth_restart }}"
    virtual_name: "{{ kubelet_auth_virtual_name }}"
    virtual_directory: "{{ __kubelet_auth_directory }}"
    findings: "{{ __kubelet_auth_rights.findings | default(omit) }}"
  register: kubelet_auth_result

- name: Remove the RBAC objects
  boatyard.kube.kubelet_auth_rights:
    state: absent
    holder: "{{ __kubelet_auth_holder }}"
    kubeconfig: "{{ kubelet_auth_admin_kubeconfig }}"
  delegate_to: "{{ __kubelet_auth_api_host }}"
  when: not __kubelet_auth_on
