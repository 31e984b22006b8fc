---
argument_specs:
  main:
    short_description: Put a backup's state and secrets on the hosts
    description:
      - The first part of the playbook C(boatyard.kube.restore), which goes on to start the cluster.
      - A variable that C(backup) has too defaults to that one.
    author: The boatyard.kube maintainers
    version_added: 0.1.0
    examples: |
      - name: Put the newest backup on empty hosts
        hosts: kube_control_plane:kube_node
        become: true
        vars:
          restore_base_path: ~/backups/cluster
          restore_passphrase: "{{ vault_backup_passphrase }}"
        roles: [boatyard.kube.restore]

      - name: Start the cluster from it
        ansible.builtin.import_playbook: boatyard.kube.restore
        vars:
          restore_base_path: ~/backups/cluster
          restore_passphrase: "{{ vault_backup_passphrase }}"
    options:
      restore_passphrase:
        description: The backup's passphrase.
        type: str
        no_log: true
      restore_key:
        description: The backup's key.
        type: str
        no_log: true
      restore_backup:
        description: The backup's id. By default the newest.
        type: str
      restore_name:
        description: Choose among the backups of this name. Needed if the store has several.
        type: str
      restore_in_place:
        description: Confirms that the state of the cluster on these hosts is to be given up. A boolean.
        type: raw
        default: false
      restore_registry:
        description: A registry to fill with the images and to make the nodes' mirror, as C([https://]host[:port][/prefix]).
        type: str
      restore_preload:
        description: Whether to load the images into every node. A boolean.
        type: raw
        default: true
      restore_base_path:
        description: The store's folder, or its prefix in the bucket.
        type: str
      restore_storage:
        description: The option C(storage) of M(boatyard.kube.image_export).
        type: raw
      restore_host:
        description: The host that has the folder, or reaches the bucket. It is the controller unless set.
        type: str
      restore_become:
        description: Whether to be root on that host. By default its own C(ansible_become). A boolean.
        type: raw
      restore_aws:
        description: The login for ECR, and for an S3 store that names none.
        type: raw
      restore_registries:
        description: The option C(registries) of M(boatyard.kube.image_export).
        type: raw
      restore_docker_config:
        description: A Docker configuration with logins, as a path, its text or a dictionary.
        type: raw
  finish:
    short_description: Take out the nodes that are gone, once the API serves the restored state
    description:
      - The playbook C(boatyard.kube.restore) runs it before C(bootstrap).
    options: {}
