---
- name: Run the timer that takes snapshots
  boatyard.kube.internal.component:
    plan: etcd_snapshots
