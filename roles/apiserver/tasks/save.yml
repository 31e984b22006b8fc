---
- name: Save kubeconfigs on the controller
  boatyard.kube.internal.save_kubeconfig:
  run_once: true
  # At -vvv the connection prints what a module returns.
  no_log: true
