---
# Written by `make generate` from plugins/module_utils/_cluster.
argument_specs:
  main:
    short_description: Run a cfssl server that signs a cluster's certificates
    description:
      - Run a cfssl server that signs a cluster's certificates.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    options: {}
