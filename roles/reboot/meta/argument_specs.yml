---
argument_specs:
  main:
    short_description: Check that hosts can be rebooted, and take each through its reboot
    description:
      - It finds out what each host needs, checks health and etcd's quorum, and reboots nothing.
      - The playbook C(boatyard.kube.reboot) then runs this role's tasks C(host) on each etcd host and control plane,
        and on each batch of workers.
    author: The boatyard.kube maintainers
    version_added: 0.2.0
    examples: |
      - name: Find out which hosts need a reboot
        hosts: kube_control_plane:kube_node
        become: true
        vars:
          reboot_only_if_needed: true
        roles: [boatyard.kube.reboot]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      reboot_batch:
        description: How many workers to reboot at a time, or a percentage.
        type: raw
        default: 1
      reboot_only_if_needed:
        description: Whether to reboot only hosts whose kernel or packages call for it. A boolean.
        type: raw
        default: false
      reboot_update_packages:
        description: Whether to update the distribution's packages on a drained host. A boolean.
        type: raw
        default: false
      reboot_before_tasks:
        description: Task files on the controller, to run after a host's drain.
        type: list
        elements: str
      reboot_after_tasks:
        description: Task files on the controller, to run once a host is healthy again and before it is uncordoned.
        type: list
        elements: str
      reboot_drain:
        description: Whether a node is drained first. A boolean.
        type: raw
        default: true
      reboot_drain_timeout:
        description: How long a node's pods may take to leave.
        type: str
        default: 10m
      reboot_drain_force:
        description: Whether to lose pods that no controller would start again. A boolean.
        type: raw
        default: false
      reboot_wait_for_pods:
        description: Whether the next host waits until a node's pods are replaced. A boolean.
        type: raw
        default: true
      reboot_timeout:
        description: 'How long each of these may take: the reboot, becoming healthy, and replacing the pods.'
        type: str
        default: 10m
      reboot_allow_api_downtime:
        description: Whether to reboot the only control plane, or a member of an etcd of one or two. A boolean.
        type: raw
        default: false
      reboot_ignore_health:
        description: Whether to start although units, etcd or nodes are unhealthy. A boolean.
        type: raw
        default: false
      reboot_resume:
        description: Whether to skip the hosts that a run which did not end has rebooted within the last day. A
          boolean.
        type: raw
        default: true
