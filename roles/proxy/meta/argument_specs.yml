---
argument_specs:
  main:
    short_description: Run kube-proxy
    description:
      - On an empty host it follows the role C(boatyard.kube.kubelet).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run kube-proxy
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.proxy]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      proxy_verbosity:
        description: How much it logs, from 0 to 10. By default C(kube_verbosity). A whole number.
        type: raw
      proxy_extra_args:
        description: More flags. A list repeats a flag, and null removes one.
        type: raw
      proxy_feature_gates:
        description: Feature gates, laid over C(kube_feature_gates).
        type: raw
      proxy_kubeconfig:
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
      proxy_enabled:
        description: False stops and removes it, for a network that replaces it. A boolean.
        type: raw
        default: true
      proxy_mode:
        description: By default nftables, or iptables before Linux 5.13. One of V(nftables), V(iptables), V(ipvs).
        type: raw
      proxy_bind_address:
        description: The node's address, as kube-proxy sees it. By default the Node's.
        type: str
      proxy_hostname:
        description: By default the node's name.
        type: str
