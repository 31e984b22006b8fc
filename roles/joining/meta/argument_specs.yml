---
argument_specs:
  main:
    short_description: Let nodes join by themselves, and approve their serving certificates
    description:
      - For the control planes. The roles C(boatyard.kube.host) and C(boatyard.kube.pki) must have run with its
        variables.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Apply what joining_enabled says
        hosts: kube_control_plane
        become: true
        roles: [boatyard.kube.joining]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      joining_enabled:
        description: Let nodes join with a bootstrap token. Anyone can then read the API's address and CA. A boolean.
        type: raw
        default: false
      joining_token_groups:
        description: The groups of the tokens that may join a node.
        type: list
        elements: str
        default:
          - system:bootstrappers:kubeadm:default-node-token
      joining_allowed_names:
        description: The DNS names that a kubelet's serving certificate may have, where C(*) stands for any part
          of one label. By default only its node's name.
        type: list
        elements: str
      joining_allowed_cidrs:
        description: The ranges that its addresses must lie in. By default the control planes' subnets.
        type: list
        elements: str
      joining_approval_seconds:
        description: How often requests for serving certificates are reviewed. A whole number.
        type: raw
        default: 10
