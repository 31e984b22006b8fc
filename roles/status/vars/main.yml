---
__status_left_out: "{{ query('boatyard.kube.members', 'control_plane', 'etcd') | difference(ansible_play_hosts_all) }}"
