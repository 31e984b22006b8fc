---
argument_specs:
  main:
    short_description: Remove nodes from a cluster
    description: Drains them, takes them out of etcd, resets those that can be reached, and deletes their Nodes.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Remove a worker
        hosts: kube_control_plane:node1
        become: true
        any_errors_fatal: true
        vars:
          remove_node_hosts: [node1]
        roles: [boatyard.kube.remove_node]
    options:
      remove_node_hosts:
        description: Inventory names, or the names of nodes and etcd members outside the inventory.
        type: list
        elements: str
        default: []
      remove_node_timeout:
        description: Seconds to wait for each node's pods to go. A whole number.
        type: raw
        default: 300
      remove_node_force:
        description: Evict pods that no controller will bring back. A boolean.
        type: raw
        default: false
