---
argument_specs:
  main:
    short_description: Fetch the binaries and prepare the operating system
    description:
      - Installs packages, users, kernel settings and firewall rules. On an empty host it comes first.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Prepare the hosts
        hosts: kube_control_plane:kube_node
        become: true
        roles: [boatyard.kube.host]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      host_packages:
        description: More packages to install.
        type: list
        elements: str
      host_kernel_modules:
        description: More kernel modules to load.
        type: list
        elements: str
      host_sysctls:
        description: More sysctls, or other values for ours.
        type: raw
      host_disable_swap:
        description: Turn swap off, now and at every boot. A boolean.
        type: raw
        default: true
      host_manage_firewall:
        description: Open the cluster's ports in firewalld or ufw, where one is on. A boolean.
        type: raw
        default: true
