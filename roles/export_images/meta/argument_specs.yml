---
argument_specs:
  main:
    short_description: Back up the container images of a Kubernetes cluster
    version_added: 0.1.0
    author: The boatyard.kube maintainers
    description:
      - Runs M(boatyard.kube.image_export) and shows a table of the images. Run it in a play with one host.
      - The module's result is left in C(export_images_result). The export, without its list of images, is published
        with M(ansible.builtin.set_stats) as C(export_images).
    examples: |
      - name: Back up the cluster's images
        hosts: localhost
        vars:
          export_images_kubeconfig: ~/admin.conf
          export_images_base_path: ~/backups/images
          export_images_retention: {max_successful: 7}
        roles: [boatyard.kube.export_images]
    options:
      export_images_definition:
        description: A ClusterImageExport, as a dictionary or text. Other variables may add to it, not contradict it.
        type: raw
        default: ""
      export_images_base_path:
        description: The store's folder on O(export_images_host), or its prefix in S3. Required without a definition.
        type: str
        default: ""
      export_images_storage:
        description: A folder by default, or S3; see O(boatyard.kube.image_export#module:storage). A mapping.
        type: raw
        default: {}
      export_images_name:
        description: The series that this export belongs to. Empty means V(cluster).
        type: str
        default: ""
      export_images_created_at:
        description: An RFC 3339 time to note in the record.
        type: raw
        default: ""
      export_images_job_annotations:
        description: Texts to note in the record, and the annotations of any Jobs and their pods. A mapping.
        type: raw
        default: {}
      export_images_retention:
        description: How many exports to keep, by default all; see O(boatyard.kube.image_export#module:retention).
        type: raw
        default: ""
      export_images_ttl_days_after_finished:
        description: Remove exports that are older than this many days. Empty means never.
        type: raw
        default: ""
      export_images_remove_newest_good:
        description: Let retention and TTL remove even the newest good export of a name. A boolean.
        type: raw
        default: false
      export_images_verify:
        description: Rehash the store first, and fetch damaged blobs again. A boolean.
        type: raw
        default: false
      export_images_host:
        description:
          - The host that holds the store and does the copying.
          - It must reach the API server and the registries, and have the Python libraries of the module.
        type: str
        default: localhost
      export_images_become:
        description: Export with privilege escalation. The default is false on the controller, and the inventory's
          C(ansible_become) on another host. A boolean.
        type: raw
      export_images_kubeconfig:
        description: A kubeconfig, as a path on O(export_images_host), its text, or a dictionary.
        type: raw
        default: ""
      export_images_context:
        description: The kubeconfig's context to use instead of its current one.
        type: str
        default: ""
      export_images_control_plane:
        description:
          - Hosts from which C(/etc/kubernetes/admin.conf) is read, unless a kubeconfig, a context or C(K8S_AUTH_)
            credentials are given. The playbook passes the group C(kube_control_plane).
        type: list
        elements: str
        default: []
      export_images_discover:
        description: Find images in the cluster. If false, only manifests and additional images are exported. A
          boolean.
        type: raw
        default: true
      export_images_namespaces:
        description: Look only in these namespaces.
        type: list
        elements: str
        default: []
      export_images_excluded_namespaces:
        description: Ignore uses in these namespaces.
        type: list
        elements: str
        default: []
      export_images_includes:
        description: Keep only images whose name contains one of these texts.
        type: list
        elements: str
        default: []
      export_images_excludes:
        description: Leave out images whose name contains one of these texts.
        type: list
        elements: str
        default: []
      export_images_additional_images:
        description: More images to export. No filter applies to them.
        type: list
        elements: str
        default: []
      export_images_image_pull_secrets:
        description: Pull secrets to try for every image, each C(name) or C(namespace/name).
        type: list
        elements: raw
        default: []
      export_images_registries:
        description: How to reach registries; see O(boatyard.kube.image_export#module:registries). A list of mappings.
        type: raw
        default: []
      export_images_referrers:
        description: Also save signatures, attestations and other referrers. A boolean.
        type: raw
        default: true
      export_images_max_concurrent_jobs:
        description: How many images are copied at once, or how many Jobs run at once, from 1 to 100. Empty means 5.
        type: raw
        default: ""
      export_images_manifests:
        description: Manifest files or folders on O(export_images_host), whose images are exported too.
        type: list
        elements: str
        default: []
      export_images_platforms:
        description: Save only these, which changes digests; see O(boatyard.kube.image_export#module:platforms).
        type: list
        elements: str
        default: []
      export_images_docker_config:
        description: A Docker configuration, as a path on O(export_images_host), its text, or a dictionary.
        type: raw
        default: ""
      export_images_aws:
        description: The AWS identity for ECR; see O(boatyard.kube.image_export#module:aws). A mapping.
        type: raw
        default: {}
      export_images_jobs:
        description: Have Jobs in the cluster do the copying; see O(boatyard.kube.image_export#module:jobs). A mapping.
        type: raw
        default: {}
