---
requires_ansible: ">=2.19.0"
action_groups:
  images:
    - image_copy
    - image_export
    - image_export_info
    - image_export_reconcile
    - image_load
    - image_prune
    - image_restore
plugin_routing:
  modules:
    # The public modules that share an action plugin.
    bootstrap_token: {action_plugin: boatyard.kube.with_timeout_factor}
    host_reset: {action_plugin: boatyard.kube.warn_of_typos}
    image_copy: {action_plugin: boatyard.kube.image_module}
    image_export: {action_plugin: boatyard.kube.image_module}
    image_export_info: {action_plugin: boatyard.kube.image_module}
    image_export_reconcile: {action_plugin: boatyard.kube.image_module}
    image_prune: {action_plugin: boatyard.kube.image_module}
    image_restore: {action_plugin: boatyard.kube.image_module}
    kubeadm_prepare: {action_plugin: boatyard.kube.with_timeout_factor}
    kubeadm_renew: {action_plugin: boatyard.kube.with_timeout_factor}
    kubeadm_restart: {action_plugin: boatyard.kube.with_timeout_factor}
    kubeadm_sign: {action_plugin: boatyard.kube.with_timeout_factor}
    kubeconfig: {action_plugin: boatyard.kube.planned}
    kubelet_auth: {action_plugin: boatyard.kube.with_timeout_factor}
    kubelet_auth_node: {action_plugin: boatyard.kube.with_timeout_factor}
    kubelet_auth_rights: {action_plugin: boatyard.kube.warn_of_typos}
    kubelet_spec: {action_plugin: boatyard.kube.image_module}
    pki_authority: {action_plugin: boatyard.kube.planned}
    pki_info: {action_plugin: boatyard.kube.warn_of_typos}
    pki_install: {action_plugin: boatyard.kube.planned}
    pki_request: {action_plugin: boatyard.kube.planned}
    pki_sign: {action_plugin: boatyard.kube.planned}
    userdata: {action_plugin: boatyard.kube.with_new_host_vars}
    userdata_plugins: {action_plugin: boatyard.kube.with_new_host_vars}
    # The modules that only the roles call.
    internal.addons: {action_plugin: boatyard.kube.planned}
    internal.adopt_cluster: {action_plugin: boatyard.kube.internal.adopt_cluster}
    internal.adopt_host: {action_plugin: boatyard.kube.internal.adopt_host}
    internal.adopt_plan: {action_plugin: boatyard.kube.internal.adopt_plan}
    internal.artifacts: {action_plugin: boatyard.kube.planned}
    internal.backup: {action_plugin: boatyard.kube.internal.backup}
    internal.cfssl_keys: {action_plugin: boatyard.kube.planned}
    internal.choose_versions: {action_plugin: boatyard.kube.internal.choose_versions}
    internal.cluster_summary: {action_plugin: boatyard.kube.internal.cluster_summary}
    internal.component: {action_plugin: boatyard.kube.planned}
    internal.component_refresh: {action_plugin: boatyard.kube.planned}
    internal.download: {action_plugin: boatyard.kube.internal.download}
    internal.download_info: {action_plugin: boatyard.kube.internal.download_info}
    internal.dry_run: {action_plugin: boatyard.kube.internal.dry_run}
    internal.encapsulation: {action_plugin: boatyard.kube.planned}
    internal.etcd_defragment: {action_plugin: boatyard.kube.internal.etcd_defragment}
    internal.etcd_member: {action_plugin: boatyard.kube.planned}
    internal.host_setup: {action_plugin: boatyard.kube.planned}
    internal.host_state: {action_plugin: boatyard.kube.internal.host_state}
    internal.inspect_host: {action_plugin: boatyard.kube.internal.inspect_host}
    internal.joining: {action_plugin: boatyard.kube.planned}
    internal.key_rotation: {action_plugin: boatyard.kube.internal.key_rotation}
    internal.manifests: {action_plugin: boatyard.kube.planned}
    internal.member_snapshots: {action_plugin: boatyard.kube.internal.member_snapshots}
    internal.network_warnings: {action_plugin: boatyard.kube.planned}
    internal.node_check: {action_plugin: boatyard.kube.planned}
    internal.node_removal: {action_plugin: boatyard.kube.internal.node_removal}
    internal.nodes: {action_plugin: boatyard.kube.planned}
    internal.pki_rotation: {action_plugin: boatyard.kube.planned}
    internal.pod_tokens: {action_plugin: boatyard.kube.planned}
    internal.pki_summary: {action_plugin: boatyard.kube.internal.pki_summary}
    internal.pod_traffic: {action_plugin: boatyard.kube.planned}
    internal.preflight: {action_plugin: boatyard.kube.internal.preflight}
    internal.prune_releases: {action_plugin: boatyard.kube.internal.prune_releases}
    internal.ready_nodes: {action_plugin: boatyard.kube.planned}
    internal.reboot_check: {action_plugin: boatyard.kube.internal.reboot_check}
    internal.reboot_host: {action_plugin: boatyard.kube.internal.reboot_host}
    internal.reboot_node: {action_plugin: boatyard.kube.internal.reboot_node}
    internal.restore_keys: {action_plugin: boatyard.kube.internal.restore_keys}
    internal.restore_plan: {action_plugin: boatyard.kube.internal.restore_plan}
    internal.restore_step: {action_plugin: boatyard.kube.internal.restore_step}
    internal.save_kubeconfig: {action_plugin: boatyard.kube.internal.save_kubeconfig}
    internal.status_report: {action_plugin: boatyard.kube.internal.status_report}
    internal.steps: {action_plugin: boatyard.kube.internal.steps}
    internal.token_issuers: {action_plugin: boatyard.kube.planned}
    internal.upgrade_check: {action_plugin: boatyard.kube.internal.upgrade_check}
    internal.upgrade_node: {action_plugin: boatyard.kube.internal.upgrade_node}
    internal.upgrade_snapshot: {action_plugin: boatyard.kube.internal.upgrade_snapshot}
    internal.userdata_issue: {action_plugin: boatyard.kube.internal.userdata_issue}
    internal.virtual_address: {action_plugin: boatyard.kube.planned}
    # Their released names, which stay for good.
    addons: {redirect: boatyard.kube.internal.addons}
    artifacts: {redirect: boatyard.kube.internal.artifacts}
    backup: {redirect: boatyard.kube.internal.backup}
    backup_fetch: {redirect: boatyard.kube.internal.backup_fetch}
    backup_source: {redirect: boatyard.kube.internal.backup_source}
    cfssl_keys: {redirect: boatyard.kube.internal.cfssl_keys}
    component: {redirect: boatyard.kube.internal.component}
    component_refresh: {redirect: boatyard.kube.internal.component_refresh}
    containerd_images: {redirect: boatyard.kube.internal.containerd_images}
    departure: {redirect: boatyard.kube.internal.node_removal}
    etcd_member: {redirect: boatyard.kube.internal.etcd_member}
    host_setup: {redirect: boatyard.kube.internal.host_setup}
    image_pack: {redirect: boatyard.kube.internal.image_pack}
    inspect_host: {redirect: boatyard.kube.internal.inspect_host}
    joining: {redirect: boatyard.kube.internal.joining}
    manifests: {redirect: boatyard.kube.internal.manifests}
    node_check: {redirect: boatyard.kube.internal.node_check}
    nodes: {redirect: boatyard.kube.internal.nodes}
    pki_rotation: {redirect: boatyard.kube.internal.pki_rotation}
    pod_tokens: {redirect: boatyard.kube.internal.pod_tokens}
    preflight: {redirect: boatyard.kube.internal.preflight}
    prune_releases: {redirect: boatyard.kube.internal.prune_releases}
    ready_nodes: {redirect: boatyard.kube.internal.ready_nodes}
    rehearsal: {redirect: boatyard.kube.internal.dry_run}
    restore_plan: {redirect: boatyard.kube.internal.restore_plan}
    restore_step: {redirect: boatyard.kube.internal.restore_step}
    save_kubeconfig: {redirect: boatyard.kube.internal.save_kubeconfig}
    status_report: {redirect: boatyard.kube.internal.status_report}
    survey: {redirect: boatyard.kube.internal.host_state}
    upgrade_check: {redirect: boatyard.kube.internal.upgrade_check}
    upgrade_node: {redirect: boatyard.kube.internal.upgrade_node}
    upgrade_snapshot: {redirect: boatyard.kube.internal.upgrade_snapshot}
    userdata_issue: {redirect: boatyard.kube.internal.userdata_issue}
