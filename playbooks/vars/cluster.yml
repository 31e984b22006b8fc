---
# The playbooks know the group names; the roles take lists.
kube_control_plane_hosts: "{{ groups.kube_control_plane | default([]) }}"
kube_etcd_hosts: "{{ groups.etcd | default([]) }}"
kube_worker: "{{ 'kube_node' in group_names }}"
# Quicker, and no secret touches a host's disk on the way. ansible_ssh_pipelining overrides it.
ansible_pipelining: true
