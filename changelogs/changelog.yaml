---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: The first release.
      major_changes:
        - The playbook ``bootstrap`` builds a cluster, adds workers and applies changes, with one role a component.
        - The playbook ``export_images`` and the module ``image_export`` back up a cluster's images.
        - The modules ``kubeconfig``, ``kubelet_spec`` and ``pki_*`` work in any playbook.
