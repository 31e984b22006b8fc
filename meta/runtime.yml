---
requires_ansible: ">=2.19.0"
plugin_routing:
  modules:
    artifacts:
      action_plugin: boatyard.kube.planned
    component:
      action_plugin: boatyard.kube.planned
    host_setup:
      action_plugin: boatyard.kube.planned
    kubeconfig:
      action_plugin: boatyard.kube.planned
    manifests:
      action_plugin: boatyard.kube.planned
    nodes:
      action_plugin: boatyard.kube.planned
    pki_authority:
      action_plugin: boatyard.kube.planned
    pki_install:
      action_plugin: boatyard.kube.planned
    pki_request:
      action_plugin: boatyard.kube.planned
    pki_sign:
      action_plugin: boatyard.kube.planned
