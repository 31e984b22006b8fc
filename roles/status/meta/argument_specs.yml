---
argument_specs:
  main:
    short_description: Report on a cluster's health and its drift from the inventory
    description:
      - It changes nothing, and reads the variables of all the cluster's roles.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Fail if the cluster is unhealthy
        hosts: kube_control_plane:kube_node
        become: true
        vars:
          status_strict: true
        roles: [boatyard.kube.status]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      status_strict:
        description: Whether the run fails on any problem or drift. A boolean.
        type: raw
        default: false
      status_certificate_days:
        description: A certificate with fewer days left is a problem. A whole number.
        type: raw
        default: 30
