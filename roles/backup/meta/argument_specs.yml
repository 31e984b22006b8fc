---
argument_specs:
  main:
    short_description: Save a cluster's state, secrets and images
    description:
      - Saves an etcd snapshot, the shared secrets, the versions and settings, all encrypted, and the images. Volume
        data is not saved.
      - A variable that C(export_images) has too defaults to that one, except O(backup_name), O(backup_excludes)
        and O(backup_kubeconfig).
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Back up the cluster
        hosts: localhost
        vars:
          backup_base_path: ~/backups/cluster
          backup_passphrase: "{{ vault_backup_passphrase }}"
        roles: [boatyard.kube.backup]
    options:
      backup_passphrase:
        description: What to encrypt with, of 12 characters or more.
        type: str
        no_log: true
      backup_key:
        description: In place of a passphrase, 32 random bytes in base64 or hexadecimal.
        type: str
        no_log: true
      backup_name:
        description: Tells the backups of several clusters in one store apart.
        type: str
        default: backup
      backup_base_path:
        description: The store's folder, or its prefix in the bucket.
        type: str
      backup_storage:
        description: The option C(storage) of M(boatyard.kube.image_export).
        type: raw
      backup_host:
        description: The host that has the folder, or reaches the bucket. It is the controller unless set.
        type: str
      backup_become:
        description: Whether to be root on that host. By default its own C(ansible_become). A boolean.
        type: raw
      backup_aws:
        description: The login for ECR, and for an S3 store that names none.
        type: raw
      backup_registries:
        description: The option C(registries) of M(boatyard.kube.image_export).
        type: raw
      backup_docker_config:
        description: A Docker configuration with logins, as a path, its text or a dictionary.
        type: raw
      backup_retention:
        description: How many backups stay, as C(max_successful) and C(max_failed). Unset, all do.
        type: raw
      backup_ttl_days_after_finished:
        description: The days after which a backup is removed.
        type: raw
      backup_kubeconfig:
        description: How the store's host reaches the API to find the images. By default C(admin.conf).
        type: raw
        no_log: true
      backup_image_pull_secrets:
        description: Pull secrets to try for every image.
        type: raw
      backup_additional_images:
        description: Images to save beside those in use and the sandbox image.
        type: raw
      backup_excludes:
        description: Leaves out the images whose name contains one of these texts.
        type: raw
