---
- name: Run containerd
  boatyard.kube.component:
    plan: containerd
