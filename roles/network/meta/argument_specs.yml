---
argument_specs:
  main:
    short_description: Run the pod network
    description:
      - Waits until the nodes are Ready. On an empty host it follows the role C(boatyard.kube.kubelet).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run the pod network
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.network]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      network_cni_version:
        description: The release of the CNI plugins.
        type: str
        default: 1.9.1
      network_cni_plugins:
        description: More plugins of that release to install, as for Multus. Any of V(bridge), V(host-local), V(loopback),
          V(portmap), V(bandwidth), V(firewall), V(tuning), V(dhcp), V(host-device), V(ipvlan), V(macvlan), V(ptp),
          V(sbr), V(static), V(vlan), V(vrf), V(dummy), V(tap).
        type: raw
      network_cni_config:
        description: 'With C(kube_network=cni), this node''s config: a mapping or JSON.'
        type: raw
      network_encapsulation:
        description: How the routed network carries packets between nodes. With V(auto) a new cluster tries direct
          routes, takes VXLAN if they fail, and keeps its choice. Another value switches a running cluster. One
          of V(auto), V(vxlan), V(none).
        type: raw
        default: auto
      network_mtu:
        description: The pods' MTU. By default that of the node's link, less the header of VXLAN. A whole number.
        type: raw
      network_masquerade:
        description: Give traffic that leaves the pod network the node's address. A boolean.
        type: raw
        default: true
      network_checks:
        description: Check that pod traffic passes between nodes, that a Service and DNS answer, and that a pod
          starts. A boolean.
        type: raw
        default: true
      network_verbosity:
        description: From 2, every route is logged. By default C(kube_verbosity). A whole number.
        type: raw
      network_kubeconfig:
        description: How the route controller or flannel reaches the API. A mapping.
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
      network_flannel_version:
        description: The release of flannel.
        type: str
        default: 0.28.9
      network_flannel_cni_version:
        description: The release of flannel's CNI plugin.
        type: str
        default: 1.7.1-flannel1
      network_flannel_backend:
        description: How flannel carries packets between nodes. One of V(vxlan), V(host-gw), V(wireguard).
        type: raw
        default: vxlan
      network_flannel_extra_args:
        description: More flags for flanneld.
        type: raw
      network_cilium_values:
        description: Laid over the values that are filled in for Cilium's chart. A mapping.
        type: raw
      network_cilium_version:
        description: That chart's version. By default the installed one, or 1.20.0.
        type: str
      network_cilium_chart:
        description: That chart's name, its oci:// reference, or its path on the controller.
        type: str
      network_cilium_repo:
        description: The repository of that chart, in place of Cilium's own.
        type: str
