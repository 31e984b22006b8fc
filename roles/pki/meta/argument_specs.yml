---
# Written by `make generate` from plugins/module_utils/_cluster.
argument_specs:
  main:
    short_description: Keep the CAs and issue each host's certificates
    description:
      - Keep the CAs and issue each host's certificates.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    options:
      pki_key_algorithm:
        description: The type of new keys.
        type: str
        choices:
          - ecdsa-p256
          - rsa-2048
          - rsa-3072
          - rsa-4096
        default: ecdsa-p256
      pki_certificate_days:
        description: The lifetime of certificates.
        type: int
        default: 365
      pki_ca_days:
        description: The lifetime of new CAs.
        type: int
        default: 3650
