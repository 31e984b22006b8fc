---
__rotate_ca_follows: >-
  {{ __preflight_host_state.runs is contains 'control_plane' and inventory_hostname != ansible_facts.boatyard_lead }}
# Where the groups are this cluster's, a play that leaves out a worker is found out too.
__rotate_ca_hosts: >-
  {{ query('boatyard.kube.members', 'control_plane', 'etcd')
     + (groups.kube_node | default([])
        if query('boatyard.kube.members', 'control_plane') == groups.kube_control_plane | default([]) else [])
     + ansible_play_hosts_all }}
