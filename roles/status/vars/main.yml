---
__status_left_out: >-
  {{ (kube_control_plane_hosts | default([]) + kube_etcd_hosts | default([])) | difference(ansible_play_hosts_all) }}
