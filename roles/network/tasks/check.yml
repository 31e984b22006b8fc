---
- name: Check that Services and DNS answer
  boatyard.kube.node_check:
    plan: node_check
