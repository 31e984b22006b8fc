---
argument_specs:
  main:
    short_description: Run a cfssl server that signs a cluster's certificates
    description:
      - For any host, in the cluster or outside it.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run a signer
        hosts: signer
        become: true
        vars:
          cfssl_token: "{{ vault_cfssl_token }}"
        roles: [boatyard.kube.cfssl]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      cfssl_token:
        description: The API token, 32 or more hexadecimal digits. The role needs it. Its holder can have anything
          signed.
        type: str
        no_log: true
      cfssl_version:
        description: The release of cfssl.
        type: str
        default: 1.6.5
      cfssl_bind_address:
        description: The address to listen on. By default all of both families.
        type: str
      cfssl_port:
        description: The port to listen on. A whole number.
        type: raw
        default: 8888
      cfssl_extra_sans:
        description: Names and addresses that clients use, besides the host's own.
        type: list
        elements: str
      cfssl_key_algorithm:
        description: The type of new keys. One of V(ecdsa-p256), V(rsa-2048), V(rsa-3072), V(rsa-4096).
        type: raw
        default: ecdsa-p256
      cfssl_ca_days:
        description: The lifetime of new CAs. A whole number.
        type: raw
        default: 3650
      cfssl_certificate_days:
        description: The lifetime of what it signs, and of its own certificate. A whole number.
        type: raw
        default: 365
