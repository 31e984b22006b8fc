---
- name: Run kube-scheduler
  boatyard.kube.component:
    plan: scheduler
