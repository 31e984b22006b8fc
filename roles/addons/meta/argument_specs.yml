---
argument_specs:
  main:
    short_description: Apply CoreDNS, your addons and Helm charts, and prune those that have left
    description:
      - It needs a running cluster.
      - It also reads the C(kube_*) variables, which the role C(boatyard.kube.preflight) documents.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Apply the addons
        hosts: kube_control_plane
        become: true
        roles: [boatyard.kube.addons]
    # From here on, written by `make generate` from plugins/module_utils.
    options:
      addons_manifests:
        description: Addons by name. Each is an object, YAML text, a path on the controller, or a list of these.
          A mapping.
        type: raw
      addons_bootstrap:
        description: 'The same, for RBAC: applied first, and by the administrator. A mapping.'
        type: raw
      addons_patches:
        description: Patches of the addons' and CoreDNS's objects, as in a kustomization. Each is a partial object,
          or has C(target) and C(patch) or C(path), and may be YAML text or a path on the controller.
        type: raw
      addons_charts:
        description: Helm releases by name. Each has C(chart), and may have C(repo), C(version), C(namespace), C(values),
          C(values_files), C(depends_on), C(wait), C(timeout), C(take_ownership), C(username), C(password), C(ca_cert),
          C(validate_certs) and C(plain_http). A mapping.
        type: raw
      addons_helm_version:
        description: The Helm release, 4.0 or newer. Only charts need it.
        type: str
        default: 4.2.0
      addons_prune_data:
        description: Also prune Namespaces, CRDs, volumes and claims, with all they hold. A boolean.
        type: raw
        default: false
      addons_coredns_enabled:
        description: False removes CoreDNS. A boolean.
        type: raw
        default: true
      addons_coredns_version:
        description: By default the running one, or that of C(kube_version).
        type: str
      addons_coredns_image:
        description: The image, in place of the one of that version.
        type: str
      addons_coredns_replicas:
        description: The number of pods. A whole number.
        type: raw
        default: 2
      addons_coredns_cluster_ip:
        description: The Service's address. By default the tenth of its range.
        type: str
      addons_coredns_upstreams:
        description: Where other names are resolved. By default the node's.
        type: list
        elements: str
      addons_coredns_corefile:
        description: A whole Corefile, in place of the generated one.
        type: str
      addons_coredns_reconcile_mode:
        description: V(EnsureExists) leaves your edits in the cluster alone. One of V(Reconcile), V(EnsureExists).
        type: raw
        default: Reconcile
      addons_coredns_verbosity:
        description: From 4, queries are logged. By default C(kube_verbosity). A whole number.
        type: raw
      addons_coredns_extra_args:
        description: More flags for CoreDNS.
        type: raw
      addons_timeout:
        description: Seconds to wait for what an object needs, and for Deployments; 0 for none. A whole number.
        type: raw
        default: 300
