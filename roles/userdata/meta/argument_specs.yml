---
argument_specs:
  main:
    short_description: Mint a token, and write userdata for machines that join by themselves
    description:
      - For the control planes of a cluster with C(joining_enabled).
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Write userdata for batch workers
        hosts: kube_control_plane
        become: true
        vars:
          userdata_dest: ~/batch.yml
          userdata_os: debian
          userdata_labels: {pool: batch}
        roles: [boatyard.kube.userdata]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      userdata_request:
        description: A UserDataRequest; its Kubeconfig is ignored.
        type: raw
      userdata_groups:
        description: The machine gets the variables of these inventory groups.
        type: list
        elements: str
        default:
          - kube_node
      userdata_ttl:
        description: The token's lifetime. A run reuses a token that has half of it left.
        type: str
        default: 1h
      userdata_dest:
        description: A path on the controller. By default C(userdata.txt), unless a Secret is written.
        type: str
      userdata_machine_deployment:
        description: Write the bootstrap Secret of this MachineDeployment, given as C(NAMESPACE/NAME).
        type: str
      userdata_revision:
        description: That Secret's revision. By default the MachineDeployment's.
        type: str
      userdata_os:
        description: V(ubuntu), V(debian), V(rhel), V(rockylinux), V(centos), V(amzn2) or V(flatcar).
        type: str
        default: ubuntu
      userdata_name:
        description: The name of the machine and its node. By default, and on AWS, its host name.
        type: str
      userdata_labels:
        description: More labels for the node.
        type: raw
      userdata_taints:
        description: More taints for the node.
        type: raw
      userdata_provider_id:
        description: The node's ID at its cloud.
        type: str
      userdata_kubelet_version:
        description: The version of the kubelet and kube-proxy. By default C(kube_version).
        type: str
      userdata_ssh_keys:
        description: Public keys that log in as the image's default user.
        type: raw
      userdata_ssh_ca_key:
        description: The public key of a CA whose user certificates sshd accepts.
        type: str
      userdata_ip_family:
        description: The families of the node's addresses. By default those of C(kube_service_cidrs). One of V(IPv4),
          V(IPv6), V(IPv4+IPv6), V(IPv6+IPv4).
        type: raw
      userdata_upgrade_packages:
        description: Upgrade the system first. Flatcar ignores it. A boolean.
        type: raw
        default: false
      userdata_disable_update_engine:
        description: Keep Flatcar from updating itself. A boolean.
        type: raw
        default: false
      userdata_disable_locksmith:
        description: Keep Flatcar from rebooting after an update. A boolean.
        type: raw
        default: false
      userdata_cloud_provider_name:
        description: The cloud, such as V(aws), which limits the size of the userdata.
        type: str
      userdata_kubelet_cloud_provider_name:
        description: The kubelet's cloud provider. Only V(external) has an effect.
        type: str
      userdata_external_cloud_provider:
        description: Leave the node's initialization to a cloud controller. A boolean.
        type: raw
        default: false
      userdata_cloud_config:
        description: The content of C(/etc/kubernetes/cloud-config).
        type: str
      userdata_dns_ips:
        description: The DNS servers of pods.
        type: list
        elements: str
      userdata_http_proxy:
        description: The proxy for packages, downloads and image pulls.
        type: str
      userdata_no_proxy:
        description: More hosts, domains and ranges to reach without the proxy.
        type: list
        elements: str
      userdata_pause_image:
        description: The sandbox image.
        type: str
      userdata_kubelet_feature_gates:
        description: More feature gates for the kubelet.
        type: raw
      userdata_kubelet_configs:
        description: machine-controller's KubeletConfigs, such as C(MaxPods).
        type: raw
      userdata_container_runtime:
        description: machine-controller's ContainerRuntime, such as C(RegistryMirrors).
        type: raw
      userdata_node_port_range:
        description: The ports of NodePort Services.
        type: str
      userdata_credential_providers:
        description: Providers as M(boatyard.kube.credential_provider) takes them, without C(src).
        type: raw
      userdata_gzip:
        description: Compress the userdata. Ignition stays JSON, with the compressed config in it. A boolean.
        type: raw
        default: false
      userdata_base64:
        description: Encode the userdata in base64. A boolean.
        type: raw
        default: false
      userdata_max_bytes:
        description: The size limit before base64, in place of the cloud's; 0 for none. A whole number.
        type: raw
