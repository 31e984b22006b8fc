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
      host_files:
        description: Files that components read. Each is written, and rolled back, by its component's role. A list
          of mappings.
        type: raw
        options:
          dest:
            description: Its path on the host.
            type: str
            required: true
          content:
            description: Its text, or data to write as JSON.
            type: raw
            no_log: true
          src:
            description: A text file on the controller, in place of C(content).
            type: str
          owner:
            description: C(user) or C(user:group). By default the user that reads it, or root.
            type: str
          mode:
            description: Its permissions.
            type: raw
            default: '0600'
          read_by:
            description: Components that read it though none of their variables or files names it.
            type: list
            choices:
              - etcd
              - apiserver
              - controller_manager
              - scheduler
              - containerd
              - kubelet
              - proxy
            elements: str
      host_disable_swap:
        description: Turn swap off, now and at every boot. A boolean.
        type: raw
        default: true
      host_manage_firewall:
        description: Open the cluster's ports in firewalld or ufw, where one is on. A boolean.
        type: raw
        default: true
