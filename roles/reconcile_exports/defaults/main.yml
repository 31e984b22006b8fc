---
reconcile_exports_registries: []
reconcile_exports_host: localhost
reconcile_exports_kubeconfig: ""
reconcile_exports_context: ""
reconcile_exports_control_plane: []
# From here on, written by `make generate` from plugins/plugin_utils/_image_roles.py.
reconcile_exports_reach: {}
reconcile_exports_namespaces: []
reconcile_exports_referrers: true
reconcile_exports_remove_newest_good: false
