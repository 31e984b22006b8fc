---
- name: Check that Services and DNS answer
  boatyard.kube.internal.node_check:
    plan: node_check
