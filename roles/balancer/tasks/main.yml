---
- name: Run the node's own balancer of API servers
  boatyard.kube.component:
    plan: balancer
