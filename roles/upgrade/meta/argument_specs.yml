---
argument_specs:
  main:
    short_description: Check an upgrade, and move a node through it
    description:
      - It runs the role C(boatyard.kube.preflight), checks versions and health, and changes nothing.
      - The playbook C(boatyard.kube.upgrade) then moves the control plane, and runs this role's tasks C(node) on each
        batch of nodes.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Find out whether the upgrade to kube_version is safe
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.upgrade]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      upgrade_batch:
        description: How many workers to upgrade at a time, or a percentage.
        type: raw
        default: 1
      upgrade_drain:
        description: Whether a node is drained before it gets a new kubelet, containerd or runc. A boolean.
        type: raw
        default: true
      upgrade_drain_timeout:
        description: How long a node's pods may take to leave.
        type: str
        default: 10m
      upgrade_drain_force:
        description: Whether to evict pods that no controller would start again. A boolean.
        type: raw
        default: false
      upgrade_snapshots:
        description: How many snapshots each etcd member keeps. A whole number.
        type: raw
        default: 3
      upgrade_ignore_health:
        description: Whether to start although units, etcd or nodes are unhealthy. A boolean.
        type: raw
        default: false
