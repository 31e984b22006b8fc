---
argument_specs:
  main:
    short_description: Check every host and variable before anything changes
    description:
      - Reports every problem of every host in one message, and changes nothing.
      - Its variables are those of the whole cluster, which every role reads.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Check the hosts and the inventory
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.preflight]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      kube_version:
        description: The Kubernetes release, 1.31 or newer. If it is unset, a built cluster or a backup keeps the
          one that it has.
        type: str
        default: 1.36.4
      kube_control_plane_hosts:
        description: The control planes' inventory names. The playbooks set it from the group C(kube_control_plane).
        type: list
        elements: str
      kube_etcd_hosts:
        description: The etcd members, by default the control planes. The playbooks set it from the group C(etcd).
        type: list
        elements: str
      kube_worker:
        description: Whether this host runs workloads; by default, if it is neither control plane nor etcd member.
          The playbooks set it from the group C(kube_node). A boolean.
        type: raw
      kube_node_name:
        description: The node's name. By default its inventory name, or its host name if that is an address.
        type: str
      kube_node_subnets:
        description: Ranges that choose the node's addresses, in order; C(!) excludes. By default, the default route's
          link.
        type: list
        elements: str
      kube_pod_cidrs:
        description: The pods' addresses, one range a family.
        type: list
        elements: str
        default:
          - 10.244.0.0/16
      kube_service_cidrs:
        description: The Services' addresses, one range a family.
        type: list
        elements: str
        default:
          - 10.96.0.0/12
      kube_node_port_range:
        description: The ports of NodePort Services.
        type: str
        default: 30000-32767
      kube_domain:
        description: The cluster's DNS domain.
        type: str
        default: cluster.local
      kube_network:
        description: The pod network. V(cni) uses C(network_cni_config), and V(none) leaves it to a CNI that you
          install. One of V(routed), V(flannel), V(cilium), V(cni), V(none).
        type: raw
        default: routed
      kube_api_endpoint:
        description: A stable name or address of the API, with an optional port. By default, a local HAProxy.
        type: str
      kube_api_vip:
        description: A free address on the control planes' link, which the one with a ready API server holds.
        type: str
      kube_profile:
        description: V(cis) meets the CIS benchmark, and turns Pod Security on. One of V(default), V(cis).
        type: raw
        default: default
      kube_metrics_address:
        description: Where the components' metrics listen. V(node) lets Prometheus in. One of V(localhost), V(node).
        type: raw
        default: localhost
      kube_allow_changes:
        description: Variables that may change though a live cluster does not survive it, for a migration of your
          own.
        type: list
        elements: str
      kube_admin_kubeconfig:
        description: A path on the controller to write the admin kubeconfig to.
        type: str
      kube_feature_gates:
        description: Feature gates of every Kubernetes component.
        type: raw
      kube_verbosity:
        description: How much every component logs, from 0 to 10. A whole number.
        type: raw
        default: 0
      kube_timeout_factor:
        description: Multiplies every time limit, for slow hosts. From 1 to 100.
        type: raw
        default: 1
      kube_extra_args:
        description: More flags for every Kubernetes component.
        type: raw
      kube_kubeconfig:
        description: The default of every API client's kubeconfig. A mapping.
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
      kube_artifact_mirror:
        description: A URL that serves each release file as C(MIRROR/HOST/PATH).
        type: str
      kube_artifact_dir:
        description: A folder on the controller that holds each release file as C(HOST/PATH).
        type: str
      kube_artifact_checksums:
        description: SHA-256 by C(HOST/PATH) or URL. Other files are checked with their maker's list.
        type: raw
      kube_image_registry:
        description: Where the sandbox and CoreDNS images come from.
        type: str
        default: registry.k8s.io
      kube_http_proxy:
        description: The proxy for packages, downloads and image pulls.
        type: str
      kube_https_proxy:
        description: The same for https, by default O(kube_http_proxy).
        type: str
      kube_no_proxy:
        description: What to reach directly, besides the cluster's own names and ranges.
        type: list
        elements: str
