---
argument_specs:
  main:
    short_description: Take the cluster off a host
    description: Ends the pods and deletes the components, their data and all keys. Nothing inside a mount is deleted.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Take the cluster off its hosts
        hosts: kube_control_plane:kube_node
        become: true
        vars:
          reset_confirm: true
        roles: [boatyard.kube.reset]
    options:
      reset_confirm:
        description: Must be true. A boolean.
        type: raw
        default: false
