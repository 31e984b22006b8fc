---
- name: Turn joining on or off
  boatyard.kube.joining:
    plan: joining
  # Each control plane also writes the objects that they share.
  throttle: 1
