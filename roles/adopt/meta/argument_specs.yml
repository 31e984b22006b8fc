---
argument_specs:
  main:
    short_description: Describe a kubeadm or kubespray cluster, and check that it can be adopted
    description:
      - It reads every host, writes the variables that describe the cluster, lists what will change, and changes no host.
      - With O(adopt_confirm), the playbook C(boatyard.kube.adopt) then runs this role's other task files.
    author: The boatyard.kube maintainers
    version_added: 0.2.0
    examples: |
      - name: Find out what an adoption would change
        hosts: kube_control_plane:kube_node
        become: true
        vars:
          adopt_output: adopted.yml
        roles: [boatyard.kube.adopt]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      adopt_output:
        description: A file on the controller for the variables that describe the cluster. Secrets go to one beside
          it.
        type: str
      adopt_confirm:
        description: Whether to convert the cluster. Without it, nothing changes. A boolean.
        type: raw
        default: false
      adopt_allow_restarts:
        description: Whether to go on after a host on which a pod ended in its turn, as happens on a busy cluster.
          A boolean.
        type: raw
        default: false
