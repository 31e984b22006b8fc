---
argument_specs:
  main:
    short_description: Replace the CAs and the service-account key of a running cluster
    description:
      - Every host of the cluster must be in the play. It runs the role C(boatyard.kube.preflight) first.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Rotate the CAs
        hosts: kube_control_plane:kube_node
        become: true
        any_errors_fatal: true
        roles: [boatyard.kube.rotate_ca]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      rotate_ca_parts:
        description: What a new rotation replaces. Any of V(ca), V(front-proxy-ca), V(etcd/ca), V(sa).
        type: raw
        default:
          - ca
          - front-proxy-ca
          - etcd/ca
          - sa
      rotate_ca_roll_pods:
        description: Roll the Deployments, DaemonSets and StatefulSets that have older pods. A boolean.
        type: raw
        default: false
      rotate_ca_renew_tokens:
        description: Renew the service-account tokens that are kept in Secrets. A boolean.
        type: raw
        default: false
      rotate_ca_disregard:
        description: Go on in spite of older V(pods), V(nodes) outside the inventory, or old V(tokens) in Secrets.
          Any of V(pods), V(nodes), V(tokens).
        type: raw
      rotate_ca_token_grace:
        description: Seconds that programs in pods get to read a new token. A whole number.
        type: raw
        default: 60
      rotate_ca_timeout:
        description: Seconds to wait for pods to be replaced, and for new tokens. A whole number.
        type: raw
        default: 600
