---
all:
  vars:
    kube_version: "1.36.4"
    # A job's own disk is thrown away. The keys come from the AWS credential.
    export_images_base_path: production
    export_images_storage:
      target: S3
      s3: {bucket: cluster-backups, region: eu-west-1}
    backup_retention: {max_successful: 14}
    copy_exports_to_base_path: production
    copy_exports_to_storage:
      target: S3
      s3: {bucket: offsite-backups, region: eu-north-1}
    reconcile_exports_destinations:
      - {bucket: tenant-images, base_path: "/tenants/{namespace}"}
  children:
    kube_control_plane:
      hosts:
        cp1.example.org:
    kube_node:
      hosts:
        node1.example.org:
        node2.example.org:
