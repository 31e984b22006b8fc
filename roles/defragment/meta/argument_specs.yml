---
argument_specs:
  main:
    short_description: Compact and defragment etcd, and lift its alarm NOSPACE
    description:
      - It defragments the members of the play one at a time, the leader last, and skips those with little to gain.
    author: The boatyard.kube maintainers
    version_added: 0.2.0
    examples: |
      - name: Defragment every etcd member
        hosts: kube_control_plane
        become: true
        vars:
          defragment_force: true
        roles: [boatyard.kube.defragment]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      defragment_force:
        description: Whether members with little to gain are defragmented too. A boolean.
        type: raw
        default: false
