---
requires_ansible: ">=2.19.0"
action_groups:
  images:
    - image_export
    - image_export_info
    - image_export_reconcile
    - image_load
    - image_prune
    - image_restore
plugin_routing:
  modules:
    addons:
      action_plugin: boatyard.kube.planned
    artifacts:
      action_plugin: boatyard.kube.planned
    cfssl_keys:
      action_plugin: boatyard.kube.planned
    component:
      action_plugin: boatyard.kube.planned
    component_refresh:
      action_plugin: boatyard.kube.planned
    etcd_member:
      action_plugin: boatyard.kube.planned
    host_reset:
      action_plugin: boatyard.kube.spellchecked
    host_setup:
      action_plugin: boatyard.kube.planned
    image_export:
      action_plugin: boatyard.kube.sealed
    image_export_info:
      action_plugin: boatyard.kube.sealed
    image_export_reconcile:
      action_plugin: boatyard.kube.sealed
    image_prune:
      action_plugin: boatyard.kube.sealed
    image_restore:
      action_plugin: boatyard.kube.sealed
    joining:
      action_plugin: boatyard.kube.planned
    kubeconfig:
      action_plugin: boatyard.kube.planned
    kubelet_auth_rights:
      action_plugin: boatyard.kube.spellchecked
    kubelet_spec:
      action_plugin: boatyard.kube.sealed
    manifests:
      action_plugin: boatyard.kube.planned
    node_check:
      action_plugin: boatyard.kube.planned
    nodes:
      action_plugin: boatyard.kube.planned
    pki_authority:
      action_plugin: boatyard.kube.planned
    pki_info:
      action_plugin: boatyard.kube.spellchecked
    pki_install:
      action_plugin: boatyard.kube.planned
    pki_request:
      action_plugin: boatyard.kube.planned
    pki_rotation:
      action_plugin: boatyard.kube.planned
    pki_sign:
      action_plugin: boatyard.kube.planned
    pod_tokens:
      action_plugin: boatyard.kube.planned
    ready_nodes:
      action_plugin: boatyard.kube.planned
    userdata:
      action_plugin: boatyard.kube.for_newcomers
    userdata_plugins:
      action_plugin: boatyard.kube.for_newcomers
