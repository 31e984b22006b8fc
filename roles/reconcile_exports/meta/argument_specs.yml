---
argument_specs:
  main:
    short_description: Run a cluster's ClusterImageExport objects
    description:
      - Runs M(boatyard.kube.image_export_reconcile) once, with these variables as its options. Run it on a schedule.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Run the exports that tenants have asked for
        hosts: localhost
        vars:
          reconcile_exports_kubeconfig: ~/admin.conf
          reconcile_exports_destinations:
            - bucket: backups
              base_path: /tenants/{namespace}
        roles: [boatyard.kube.reconcile_exports]
    options:
      reconcile_exports_registries:
        description: Mirrors and CAs of registries. A login here serves every tenant. A list of mappings.
        type: raw
        default: []
      reconcile_exports_host:
        description: The host that does the copying and holds the folders.
        type: str
        default: localhost
      reconcile_exports_kubeconfig:
        description: A kubeconfig, as a path, its text, or a dictionary.
        type: raw
        default: ""
      reconcile_exports_context:
        description: The kubeconfig's context.
        type: str
        default: ""
      reconcile_exports_control_plane:
        description: Hosts to read the admin kubeconfig from, when no credentials are given.
        type: list
        elements: str
        default: []
      # From here on, written by `make generate` from plugins/plugin_utils/_image_roles.py.
      reconcile_exports_destinations:
        description: Where objects may store images. An object that names any other place fails. O(boatyard.kube.image_export_reconcile#module:destinations)
          lists its keys. A list of mappings.
        type: raw
        required: true
      reconcile_exports_reach:
        description: By namespace, the other namespaces whose images its objects may export. V(*) is all. A mapping.
        type: raw
        default: {}
      reconcile_exports_namespaces:
        description: The namespaces whose objects are run. By default all.
        type: list
        elements: str
        default: []
      reconcile_exports_referrers:
        description: Save signatures, attestations and other referrers too. A boolean.
        type: raw
        default: true
      reconcile_exports_remove_newest_good:
        description: Lets retention and TTL remove the newest good object and export of a name too. A boolean.
        type: raw
        default: false
