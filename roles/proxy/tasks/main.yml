---
- name: Run kube-proxy
  boatyard.kube.component:
    plan: proxy
