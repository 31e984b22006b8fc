---
argument_specs:
  main:
    short_description: Copy exports and backups to another store, or through an archive
    version_added: 0.2.0
    author: The boatyard.kube maintainers
    description:
      - Runs M(boatyard.kube.image_copy), in a play with one host, and shows a table of the exports.
      - Set exactly one of O(copy_exports_to_base_path), O(copy_exports_to_archive) and O(copy_exports_from_archive).
      - The module's result is left in C(copy_exports_result). Its C(exports), C(bytes_transferred) and C(files) are
        published with M(ansible.builtin.set_stats) as C(copy_exports).
      - O(copy_exports_kubeconfig) is needed only if a store's keys are in a Secret.
    examples: |
      - name: Write the newest exports and backups to an archive for an air gap
        hosts: localhost
        vars:
          copy_exports_base_path: ~/backups/images
          copy_exports_to_archive: ~/transfer/images.tar
          copy_exports_part_mib: 4095
        roles: [boatyard.kube.copy_exports]
    options:
      copy_exports_host:
        description: The host that opens both stores, or the store and the archive. By default C(export_images_host),
          and then the controller.
        type: str
      copy_exports_become:
        description: Copy with privilege escalation. The default is false on the controller, and the inventory's
          C(ansible_become) on another host. A boolean.
        type: raw
      # From here on, written by `make generate` from plugins/plugin_utils/_image_roles.py.
      copy_exports_base_path:
        description: The folder of the store, on O(copy_exports_host). An export creates it if it is absent. On
          the controller, a relative path starts at the folder in which Ansible was started. In S3, the prefix of
          the store's keys. V(/) is the whole bucket. If it is not defined, C(export_images_base_path) applies.
        type: str
      copy_exports_storage:
        description: The kind of store. The default is a folder. O(boatyard.kube.image_copy#module:storage) lists
          its keys. If it is not defined, C(export_images_storage) applies. A mapping.
        type: raw
      copy_exports_aws:
        description: The AWS identity for ECR, and for an S3 store that names no login of its own. The default is
          whatever boto3 finds on the host that opens the store. O(boatyard.kube.image_copy#module:aws) lists its
          keys. If it is not defined, C(export_images_aws) applies. A mapping.
        type: raw
      copy_exports_kubeconfig:
        description: A kubeconfig, as a path, several paths joined by colons, its text, or a dictionary. The default
          is E(K8S_AUTH_KUBECONFIG), then E(KUBECONFIG), then C(~/.kube/config). The default is not read if O(boatyard.kube.image_copy#module:host)
          comes with a login. If it is not defined, C(export_images_kubeconfig) applies.
        type: raw
      copy_exports_context:
        description: The kubeconfig's context to use instead of its current one. If it is not defined, C(export_images_context)
          applies.
        type: str
      copy_exports_to_base_path:
        description: The folder of the store to copy to, on O(copy_exports_host), or its prefix in the bucket.
        type: str
        default: ''
      copy_exports_to_storage:
        description: The kind of store at O(copy_exports_to_base_path). The default is a folder. Nothing is taken
          from O(copy_exports_storage). O(boatyard.kube.image_copy#module:to_storage) lists its keys. A mapping.
        type: raw
        default: {}
      copy_exports_to_archive:
        description: The tar file to write, on O(copy_exports_host). Its checksums go into a file of that name plus
          C(.sha256). An earlier archive of that name is replaced, unless it is the same. Any other file is refused.
        type: str
        default: ''
      copy_exports_part_mib:
        description: Write O(copy_exports_to_archive) in parts of this many MiB, with C(.part0001) and so on after
          its name. FAT32 holds parts of V(4095). There can be 9999 parts. A whole number.
        type: raw
        default: ''
      copy_exports_since:
        description: Ids of exports that the other side already has. O(copy_exports_to_archive) leaves their blobs
          out. They must still be in the store at O(copy_exports_base_path).
        type: list
        elements: str
        default: []
      copy_exports_from_archive:
        description: The archive to import, on O(copy_exports_host), as O(copy_exports_to_archive) named it or as
          the path of one of its parts. All its exports are imported. If a part is missing or damaged, it is named,
          and nothing is written.
        type: str
        default: ''
      copy_exports_exports:
        description: The ids of the exports and backups to copy. Without ids, O(copy_exports_names), O(copy_exports_kind)
          and O(copy_exports_select) choose.
        type: list
        elements: str
        default: []
      copy_exports_names:
        description: Copy only exports and backups of these names. Each must exist. The default is every name.
        type: list
        elements: str
        default: []
      copy_exports_kind:
        description: Copy backups, other exports, or both. One of V(both), V(exports), V(backups).
        type: raw
        default: both
      copy_exports_select:
        description: Which exports of each name to copy. Backups are chosen apart from other exports. V(newest)
          is the newest good one, and also the very newest if that is C(FAILED). One of V(newest), V(all).
        type: raw
        default: newest
      copy_exports_verify:
        description: Also rehash the needed blobs that the target already has, and send the damaged ones again.
          What is written is then read back too. A boolean.
        type: raw
        default: false
