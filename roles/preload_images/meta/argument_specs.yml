---
argument_specs:
  main:
    short_description: Load images from a store before the kubelet starts
    description:
      - Loads an export or a backup into containerd, so that a node needs no registry.
      - C(bootstrap) runs it when O(preload_images_base_path) is set.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Load the newest export into the workers
        hosts: kube_node
        become: true
        vars:
          preload_images_base_path: ~/backups/images
        roles: [boatyard.kube.preload_images]
    options:
      preload_images_base_path:
        description: The store's folder, or its prefix in the bucket. If it is empty, nothing is loaded.
        type: str
        required: true
      preload_images_storage:
        description: The option C(storage) of M(boatyard.kube.image_load).
        type: raw
      preload_images_host:
        description: The host that has the folder, or reaches the bucket.
        type: str
        default: localhost
      preload_images_become:
        description: Whether to be root on that host. By default its own C(ansible_become). A boolean.
        type: raw
      preload_images_aws:
        description: The login for an S3 store that names none.
        type: raw
      preload_images_export:
        description: The id of an export or a backup. By default the newest good one.
        type: str
      preload_images_name:
        description: Choose among the exports of this name.
        type: str
      preload_images_snapshotter:
        description: The snapshotter of the kubelet's containers, if it is not C(overlayfs).
        type: str
      preload_images_parcel_mib:
        description: How much travels at once. A whole number.
        type: raw
        default: 512
