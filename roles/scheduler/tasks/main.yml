---
- name: Run kube-scheduler
  boatyard.kube.internal.component:
    plan: scheduler
