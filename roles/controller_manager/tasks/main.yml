---
- name: Run kube-controller-manager
  boatyard.kube.internal.component:
    plan: controller_manager
