---
argument_specs:
  main:
    short_description: Install the userdata plugins of machine-controller 1.59 and older
    description:
      - Run it on the host of machine-controller. Each plugin gets the variables that a new worker would have.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Install the plugins beside machine-controller
        hosts: kube_control_plane
        become: true
        vars:
          userdata_plugins_dir: /opt/machine-controller/plugins
        roles: [boatyard.kube.userdata_plugins]
    options:
      userdata_plugins_dir:
        description: The folder that C(MACHINE_CONTROLLER_USERDATA_PLUGIN_DIR) names, or one on its PATH.
        type: path
        default: /usr/local/bin
      userdata_plugins_owner:
        description: The user that machine-controller runs as. By default whoever runs the task.
        type: str
        default: ""
      userdata_plugins_groups:
        description: The machines get the variables of these inventory groups.
        type: raw
        default: [kube_node]
