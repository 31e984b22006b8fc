---
- name: Run containerd
  boatyard.kube.internal.component:
    plan: containerd
