---
argument_specs:
  main:
    short_description: Run kube-controller-manager
    description:
      - On an empty host it follows the role C(boatyard.kube.apiserver).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run the controller managers
        hosts: kube_control_plane
        become: true
        roles: [boatyard.kube.controller_manager]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      controller_manager_verbosity:
        description: How much it logs, from 0 to 10. By default C(kube_verbosity). A whole number.
        type: raw
      controller_manager_extra_args:
        description: More flags. A list repeats a flag, and null removes one.
        type: raw
      controller_manager_feature_gates:
        description: Feature gates, laid over C(kube_feature_gates).
        type: raw
      controller_manager_kubeconfig:
        description: How it reaches the API, laid over C(kube_kubeconfig). A mapping.
        type: raw
        options:
          server:
            description: The API server's URL.
            type: str
          ca_file:
            description: The CA certificates that the API server is verified with.
            type: str
          cert_file:
            description: The client certificate.
            type: str
          key_file:
            description: The client certificate's key.
            type: str
      controller_manager_enabled:
        description: False stops and removes it. A boolean.
        type: raw
        default: true
      controller_manager_bind_address:
        description: Where its health and metrics listen, in place of C(kube_metrics_address).
        type: str
      controller_manager_leader_elect:
        description: Let only one control plane's copy act at a time. A boolean.
        type: raw
        default: true
      controller_manager_tls_cert_file:
        description: A serving certificate to use in place of the issued one.
        type: str
      controller_manager_tls_key_file:
        description: The key of that serving certificate.
        type: str
      controller_manager_secure_port:
        description: The port of its health and metrics endpoints. A whole number.
        type: raw
        default: 10257
      controller_manager_allocate_node_cidrs:
        description: Give each node a part of C(kube_pod_cidrs). A boolean.
        type: raw
        default: true
      controller_manager_node_cidr_mask_size_ipv4:
        description: The prefix length of a node's IPv4 part. A whole number.
        type: raw
        default: 24
      controller_manager_node_cidr_mask_size_ipv6:
        description: The prefix length of a node's IPv6 part. A whole number.
        type: raw
        default: 64
      controller_manager_root_ca_file:
        description: The CAs that pods verify the API server with.
        type: str
        default: /etc/kubernetes/pki/ca-chain.crt
      controller_manager_service_account_key_file:
        description: The key that signs tokens kept in Secrets.
        type: str
        default: /etc/kubernetes/pki/sa.key
