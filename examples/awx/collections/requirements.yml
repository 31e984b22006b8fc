---
collections:
  - name: boatyard.kube
    version: ">=0.2.0"
