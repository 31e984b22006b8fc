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
    options:
      export_images_base_path:
        description: The folder of the store, on O(export_images_host).
        type: str
        required: true
      export_images_name:
        description: The series that this export belongs to.
        type: str
        default: cluster
      export_images_host:
        description:
          - The host that holds the store and does the copying.
          - It must reach the API server and the registries, and have the Python libraries kubernetes and urllib3.
        type: str
        default: localhost
      export_images_become:
        description:
          - Export with privilege escalation.
          - The default is false on the controller, and the inventory's C(ansible_become) on another host.
        type: bool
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
        description: Find images in the cluster. If false, only O(export_images_additional_images) are exported.
        type: bool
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
        description: How to reach registries; see O(boatyard.kube.image_export#module:registries).
        type: list
        elements: dict
        default: []
      export_images_referrers:
        description: Also save signatures, attestations and other referrers.
        type: bool
        default: true
      export_images_max_concurrent_jobs:
        description: How many images are copied at once, from 1 to 100.
        type: int
        default: 5
