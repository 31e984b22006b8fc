---
- name: Run etcd
  boatyard.kube.component:
    plan: etcd
  throttle: 1
