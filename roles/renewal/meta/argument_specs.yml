---
argument_specs:
  main:
    short_description: Let the components' certificates renew themselves
    description:
      - It belongs on every host of the cluster, and follows the role C(boatyard.kube.pki) and those of the host's components.
      - It also reads the C(pki_*) variables, and the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.2.0
    examples: |
      - name: Let the certificates renew themselves
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.pki, boatyard.kube.renewal]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      renewal_enabled:
        description: Let the components' certificates renew themselves. False removes the timer. A boolean.
        type: raw
        default: true
