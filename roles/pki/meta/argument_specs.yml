---
argument_specs:
  main:
    short_description: Keep the CAs and issue each host's certificates
    description:
      - On an empty host it follows the role C(boatyard.kube.host). A control plane signs, also one outside the play.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Issue the certificates
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.pki]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      pki_key_algorithm:
        description: The type of new keys. One of V(ecdsa-p256), V(rsa-2048), V(rsa-3072), V(rsa-4096).
        type: raw
        default: ecdsa-p256
      pki_certificate_days:
        description: The lifetime of certificates. A whole number.
        type: raw
        default: 365
      pki_certificate_lifetime:
        description: The same as a duration such as V(36h), in its place.
        type: str
      pki_ca_days:
        description: The lifetime of new CAs. A whole number.
        type: raw
        default: 3650
      pki_renew_all:
        description: Reissue every certificate, due or not. A boolean.
        type: raw
        default: false
      pki_certificates:
        description: More certificates for this host. A list of mappings.
        type: raw
        options:
          name:
            description: Its path in C(/etc/kubernetes/pki), without C(.crt) or C(.key).
            type: str
            required: true
          common_name:
            description: The subject's CN, which Kubernetes takes as the user.
            type: str
            required: true
          organizations:
            description: The subject's O, which Kubernetes takes as the groups.
            type: list
            elements: str
          usages:
            description: What it may be used as.
            type: list
            choices:
              - server
              - client
            elements: str
            default:
              - client
          sans:
            description: DNS names and IP addresses.
            type: list
            elements: str
          issuer:
            description: The CA.
            type: str
            choices:
              - ca
              - front-proxy-ca
              - etcd/ca
            default: ca
          owner:
            description: The key's owner, as C(user) or C(user:group). By default root.
            type: str
          lifetime:
            description: Such as V(12h) or V(30d). By default O(pki_certificate_days).
            type: str
      pki_kubeconfigs:
        description: Short-lived kubeconfigs, kept on the control planes. A list of mappings.
        type: raw
        options:
          name:
            description: It is written to C(/etc/kubernetes/users/NAME.conf).
            type: str
            required: true
          user:
            description: The user. By default the name.
            type: str
          groups:
            description: The user's groups.
            type: list
            elements: str
          lifetime:
            description: How long its certificate lasts. It cannot be revoked.
            type: str
            default: 24h
          dest:
            description: A path on the controller to copy it to.
            type: str
      pki_authorities:
        description: Your own CAs, each with C(cert) and C(key), under the names V(ca), V(etcd/ca) and V(front-proxy-ca).
        type: raw
      pki_service_account_key:
        description: Your own key for service-account tokens, in PEM.
        type: str
        no_log: true
      pki_import_dir:
        description: A copy of kubeadm's C(pki) folder on the controller, to take CAs and key from.
        type: str
      pki_cfssl_url:
        description: A cfssl server that signs in place of the control planes.
        type: str
      pki_cfssl_token:
        description: Its API token.
        type: str
        no_log: true
      pki_cfssl_ca_cert:
        description: The CA of its TLS certificate, in PEM. By default the system's.
        type: str
      pki_cfssl_labels:
        description: Its label for each CA that it holds. The others are the cluster's own.
        type: raw
        default:
          ca: kubernetes
          etcd/ca: etcd
          front-proxy-ca: front_proxy
      pki_cfssl_profiles:
        description: Its profiles for V(server), V(client) and V(peer), if they have other names.
        type: raw
