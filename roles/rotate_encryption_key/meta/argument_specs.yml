---
argument_specs:
  main:
    short_description: Replace the key that encrypts the Secrets of a running cluster
    description:
      - Every control plane must be in the play. It runs the role C(boatyard.kube.preflight) first.
      - It has no variables of its own, and reads the C(kube_*) ones, which that role documents.
    author: The boatyard.kube maintainers
    version_added: 0.2.0
    examples: |
      - name: Rotate the encryption key
        hosts: kube_control_plane
        become: true
        any_errors_fatal: true
        roles: [boatyard.kube.rotate_encryption_key]
    options: {}
