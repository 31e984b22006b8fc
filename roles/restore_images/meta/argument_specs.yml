---
argument_specs:
  main:
    short_description: Restore backed-up container images to a registry or to nodes
    version_added: 0.1.0
    author: The boatyard.kube maintainers
    description:
      - Runs M(boatyard.kube.image_restore), in a play with one host, or M(boatyard.kube.image_load), in a play on the
        nodes, and shows a table of the images.
      - The module's result is left in C(restore_images_result). Its totals are published with
        M(ansible.builtin.set_stats) as C(restore_images), under the name of the registry or of each node.
      - A variable for which no default is shown takes that of the same name after C(export_images_), if it is set.
    examples: |
      - name: Refill a registry
        hosts: localhost
        vars:
          restore_images_base_path: ~/backups/images
          restore_images_registry: registry.example.com/rescue
        roles: [boatyard.kube.restore_images]
    options:
      restore_images_to:
        description: Push to O(restore_images_registry), or load into the containerd of the play's hosts. One of
          V(registry), V(nodes).
        type: raw
        default: registry
      restore_images_base_path:
        description: The folder of the store on O(restore_images_host), or its prefix in S3.
        type: str
      restore_images_storage:
        description: The kind of store; see O(boatyard.kube.image_restore#module:storage). A mapping.
        type: raw
      restore_images_host:
        description: The host that reads the store, and pushes to the registry. Otherwise the controller.
        type: str
      restore_images_become:
        description: Read the store with privilege escalation. Otherwise false on the controller, and the inventory's
          C(ansible_become) on another host. A boolean.
        type: raw
      restore_images_kubeconfig:
        description: A kubeconfig, needed only if the store's keys are in a Secret.
        type: raw
      restore_images_context:
        description: The kubeconfig's context to use instead of its current one.
        type: str
      restore_images_export:
        description: The id of the export. If empty, the newest good one.
        type: str
        default: ""
      restore_images_name:
        description: Without an id, consider only exports of this name.
        type: str
      restore_images_registry:
        description: The target, as C([https://]host[:port][/prefix]).
        type: str
        default: ""
      restore_images_layout:
        description: How names map to the target; see O(boatyard.kube.image_restore#module:layout). One of V(path),
          V(host).
        type: raw
        default: path
      restore_images_registries:
        description: How to reach the target; see O(boatyard.kube.image_restore#module:registries). A list of mappings.
        type: raw
      restore_images_docker_config:
        description: More logins; see O(boatyard.kube.image_restore#module:docker_config).
        type: raw
      restore_images_aws:
        description: The login for an S3 store and for ECR; see O(boatyard.kube.image_restore#module:aws). A mapping.
        type: raw
      restore_images_max_concurrent_jobs:
        description: How many images are pushed at once, from 1 to 100. A whole number.
        type: raw
        default: 5
      restore_images_containerd_address:
        description: containerd's socket on the nodes.
        type: str
        default: /run/containerd/containerd.sock
      restore_images_snapshotter:
        description: The snapshotter that the kubelet's containers use, if it is not containerd's default.
        type: str
        default: ""
      restore_images_parcel_mib:
        description: How much is sent to a node at a time, unless it lacks more than this of one image. A whole
          number.
        type: raw
        default: 512
