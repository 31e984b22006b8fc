---
__status_left_out: >-
  {{ (kube_control_plane_hosts | default(groups.kube_control_plane) | default([])
      + kube_etcd_hosts | default(groups.etcd) | default([])) | difference(ansible_play_hosts_all) }}
