---
- name: Issue the certificates and the kubeconfig
  # There is no server in check mode before the cluster is built.
  when: __kubelet_auth_rights.server is truthy
  block:
    # Not pki_authority, which would complete and re-own the secrets of a control plane that kubeadm built.
    - name: Read the cluster's CA certificate
      ansible.builtin.slurp:
        src: "{{ __kubelet_auth_ca_directory }}/ca.crt"
      delegate_to: "{{ __kubelet_auth_api_host }}"
      register: __kubelet_auth_ca

    - name: Request the certificates that are due
      boatyard.kube.pki_request:
        directory: "{{ __kubelet_auth_directory }}"
        certificates: "{{ __kubelet_auth_certificates }}"
        authorities:
          ca: "{{ __kubelet_auth_ca.content | b64decode }}"
      register: __kubelet_auth_due

    - name: Sign them
      boatyard.kube.pki_sign:
        directory: "{{ __kubelet_auth_ca_directory }}"
        certificates: "{{ __kubelet_auth_certificates }}"
        requests: "{{ __kubelet_auth_due.requests }}"
      delegate_to: "{{ __kubelet_auth_api_host }}"
      when: __kubelet_auth_due.requests | length > 0
      register: __kubelet_auth_issued

    - name: Install them
      boatyard.kube.pki_install:
        directory: "{{ __kubelet_auth_directory }}"
        certificates: "{{ __kubelet_auth_certificates }}"
        signed: "{{ __kubelet_auth_issued.signed }}"
      when: __kubelet_auth_due.requests | length > 0

    - name: Write the kubeconfig
      boatyard.kube.kubeconfig:
        path: "{{ __kubelet_auth_directory }}/kubeconfig"
        server: "{{ kubelet_auth_virtual_server or __kubelet_auth_rights.server }}"
        ca_file: "{{ __kubelet_auth_directory }}/ca.crt"
        cert_file: "{{ __kubelet_auth_directory }}/client.crt"
        key_file: "{{ __kubelet_auth_directory }}/client.key"
        user: system:node:{{ kubelet_auth_virtual_name }}
        owner: "{{ kubelet_auth_virtual_owner }}"
        # By path, so that a running virtual kubelet picks up a renewed certificate.
        embed: false
