---
collections:
  - name: boatyard.kube
    version: ">=0.1.0"
