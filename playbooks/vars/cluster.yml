---
# The playbooks know the group names; the roles take lists.
kube_control_plane_hosts: "{{ groups.kube_control_plane | default([]) }}"
kube_etcd_hosts: "{{ groups.etcd | default([]) }}"
kube_worker: "{{ 'kube_node' in group_names }}"
# Pipelining is quicker, and keeps secrets off a host's disk. ansible_ssh_pipelining overrides it.
ansible_pipelining: true
