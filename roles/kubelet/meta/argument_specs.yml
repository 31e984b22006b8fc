---
argument_specs:
  main:
    short_description: Run the kubelet
    description:
      - On an empty host it follows the roles C(boatyard.kube.pki) and C(boatyard.kube.containerd).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run the kubelets
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.kubelet]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      kubelet_verbosity:
        description: How much it logs, from 0 to 10. By default C(kube_verbosity). A whole number.
        type: raw
      kubelet_extra_args:
        description: More flags. A list repeats a flag, and null removes one.
        type: raw
      kubelet_feature_gates:
        description: Feature gates, laid over C(kube_feature_gates).
        type: raw
      kubelet_kubeconfig:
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
      kubelet_address:
        description: The address to listen on.
        type: str
        default: 0.0.0.0
      kubelet_healthz_bind_address:
        description: The address of its health endpoint.
        type: str
        default: 127.0.0.1
      kubelet_healthz_port:
        description: The port of its health endpoint. A whole number.
        type: raw
        default: 10248
      kubelet_node_ips:
        description: The node's addresses, in place of C(kube_node_subnets).
        type: list
        elements: str
      kubelet_cluster_dns:
        description: The DNS servers of pods. By default CoreDNS's Service.
        type: list
        elements: str
      kubelet_cluster_domain:
        description: By default C(kube_domain).
        type: str
      kubelet_resolv_conf:
        description: The resolver file for pods. By default one that names no loopback server.
        type: str
      kubelet_container_runtime_endpoint:
        description: The runtime's socket.
        type: str
        default: unix:///run/containerd/containerd.sock
      kubelet_client_ca_file:
        description: The CAs of client certificates.
        type: str
        default: /etc/kubernetes/pki/ca.crt
      kubelet_tls_cert_file:
        description: The serving certificate.
        type: str
        default: /etc/kubernetes/pki/kubelet.crt
      kubelet_tls_key_file:
        description: Its key.
        type: str
        default: /etc/kubernetes/pki/kubelet.key
      kubelet_register_node:
        description: Create the Node object. A boolean.
        type: raw
        default: true
      kubelet_unschedulable:
        description: Keep the node cordoned. A boolean.
        type: raw
        default: false
      kubelet_labels:
        description: The node's labels.
        type: raw
      kubelet_taints:
        description: The node's taints, each as C(key=value:Effect) or with C(key), C(value) and C(effect).
        type: raw
      kubelet_image:
        description: A kubelet image. Its tag gives the kubelet's version, in place of C(kube_version).
        type: str
      kubelet_binary_from_image:
        description: Take the binary out of O(kubelet_image); do not download it. A boolean.
        type: raw
        default: false
      kubelet_image_binary_path:
        description: Where the binary is in that image.
        type: str
        default: /usr/local/bin/kubelet
      kubelet_extra_mounts:
        description: 'Mounts to make before it starts: C(source), C(destination), C(type) and C(options). A list
          of mappings.'
        type: raw
      kubelet_cloud_provider_external:
        description: Leave the node's initialization to a cloud controller. A boolean.
        type: raw
        default: false
      kubelet_manifests:
        description: Static pods, by file name.
        type: raw
      kubelet_extra_config:
        description: More KubeletConfiguration fields. A mapping.
        type: raw
