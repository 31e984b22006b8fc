---
argument_specs:
  main:
    short_description: Make a kubelet authenticate and authorize its clients
    version_added: 0.1.0
    author: The boatyard.kube maintainers
    description:
      - Turns webhook authentication and authorization on, grants the rights that go with them, and keeps the client CA
        in step with its source. Works on any kubelet that systemd runs, and for a virtual kubelet. Needs root.
      - The client CA's C(source) and C(fingerprints) are left in C(kubelet_auth_result).
    examples: |
      - name: Let Prometheus read the kubelets' metrics
        hosts: kube_node
        become: true
        vars:
          kubelet_auth_metrics_readers:
            - {kind: ServiceAccount, namespace: monitoring, name: prometheus}
        roles: [boatyard.kube.kubelet_auth]
    options:
      kubelet_auth_enabled:
        description: V(false) removes all that the role made. Unset, the role applies, and the playbook C(bootstrap)
          skips it. A boolean.
        type: raw
      kubelet_auth_client_ca_configmap:
        description: The first source, with C(name), C(namespace) (default V(kube-system)) and C(key) (default V(client-ca-file)).
          A mapping.
        type: raw
        default: {}
      kubelet_auth_client_ca_file:
        description: The second source, a PEM file on the node. With no source at all, the kubeconfig's CA is used.
        type: str
        default: ""
      kubelet_auth_client_ca_data:
        description: The third source, PEM text.
        type: str
        default: ""
      kubelet_auth_exclude_fingerprints:
        description: SHA-256 fingerprints of CAs to leave out.
        type: list
        elements: str
        default: []
      kubelet_auth_kubeconfig:
        description: The kubeconfig on the node that the ConfigMap is read with. Empty means the kubelet's own.
        type: str
        default: ""
      kubelet_auth_context:
        description: Its context. Empty means the current one.
        type: str
        default: ""
      kubelet_auth_dest:
        description:
          - The bundle's file. Empty means C(/etc/kubernetes/kubelet-client-ca.crt), or C(client-ca.crt) in
            O(kubelet_auth_virtual_directory).
        type: str
        default: ""
      kubelet_auth_interval:
        description: How often the timer reads a ConfigMap or file, such as V(30s). V(0) for no timer.
        type: raw
        default: 1m
      kubelet_auth_restart:
        description: Restart a kubelet older than 1.36 when the CAs change, so that its handshake names the new
          ones. A boolean.
        type: raw
        default: true
      kubelet_auth_api_host:
        description:
          - The host that calls the API and signs. By default the control plane that C(bootstrap) picked, else the
            first of C(kube_control_plane), else the node itself.
        type: str
      kubelet_auth_admin_kubeconfig:
        description: An administrator's kubeconfig on that host. Empty means from its environment or service account.
        type: str
        default: /etc/kubernetes/admin.conf
      kubelet_auth_apiserver_user:
        description: The user that the API server is to kubelets. Empty for no binding.
        type: str
        default: kube-apiserver-kubelet-client
      kubelet_auth_metrics_readers:
        description: RBAC subjects (C(kind), C(name), C(namespace)) that may read every kubelet's metrics and stats.
          A list of mappings.
        type: raw
        default: []
      kubelet_auth_configmap_readers:
        description: RBAC subjects that may get the ConfigMap. Empty means C(system:nodes), or the virtual kubelet.
          A list of mappings.
        type: raw
        default: []
      kubelet_auth_virtual_name:
        description: The node name of a virtual kubelet to serve, in place of the host's kubelet.
        type: str
        default: ""
      kubelet_auth_virtual_directory:
        description: A folder of its own for its files. By default C(/etc/virtual-kubelet/NAME).
        type: str
      kubelet_auth_virtual_sans:
        description: The addresses and names that it is reached at, besides its node name. By default the host's.
        type: list
        elements: str
      kubelet_auth_virtual_server:
        description: The API server in its kubeconfig. Empty means that of O(kubelet_auth_admin_kubeconfig).
        type: str
        default: ""
      kubelet_auth_virtual_owner:
        description: The owner of its keys and kubeconfig, as C(user) or C(user:group). Empty means root.
        type: str
        default: ""
      kubelet_auth_virtual_days:
        description: The lifetime of its certificates. A run renews them when a third is left. A whole number.
        type: raw
        default: 365
      kubelet_auth_virtual_cluster_roles:
        description: ClusterRoles that its provider needs beyond a node's rights.
        type: list
        elements: str
        default: []
      kubelet_auth_virtual_ca_directory:
        description: The folder with C(ca.crt) and C(ca.key) on O(kubelet_auth_api_host).
        type: str
        default: /etc/kubernetes/pki
