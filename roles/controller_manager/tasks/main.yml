---
- name: Run kube-controller-manager
  boatyard.kube.component:
    plan: controller_manager
