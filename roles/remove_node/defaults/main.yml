---
remove_node_hosts: []
remove_node_timeout: 300
remove_node_force: false
