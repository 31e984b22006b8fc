---
__rotate_ca_follows: >-
  {{ __preflight_survey.runs is contains 'control_plane' and inventory_hostname != ansible_facts.boatyard_lead }}
# With the groups, a play that leaves out a worker is found out too.
__rotate_ca_hosts: >-
  {{ groups.kube_control_plane + groups.kube_node | default([]) + groups.etcd | default([])
     if ansible_facts.boatyard_lead in groups.kube_control_plane | default([]) else ansible_play_hosts_all }}
