---
userdata_plugins_dir: /usr/local/bin
userdata_plugins_owner: ""
userdata_plugins_groups: [kube_node]
