---
argument_specs:
  finish:
    short_description: Remove the Nodes whose hosts are gone, once the API serves the restored state
    description:
      - The playbook C(boatyard.kube.restore) runs it before C(bootstrap).
    options: {}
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
      restore_snapshot:
        description: Go back to a snapshot that an etcd member took on its timer, in place of a backup. It is V(newest),
          or a name as the playbook C(status) lists it. No store and no passphrase are needed.
        type: str
      restore_confirm:
        description: Confirms that every change since O(restore_snapshot) is to be given up, even while etcd works. A boolean.
        type: raw
        default: false
      restore_again:
        description: The id of a finished restore, to go back to the same or the newest snapshot once more. A run that
          lacks it names it.
        type: str
      restore_registry:
        description: A registry to fill with the images and to make the nodes' mirror, as C([https://]host[:port][/prefix]).
        type: str
      restore_preload:
        description: Whether to load the images into every node. A boolean.
        type: raw
        default: true
      restore_host:
        description: The host that has the folder, or reaches the bucket. It is the controller unless set.
        type: str
      restore_become:
        description: Whether to be root on that host. By default its own C(ansible_become). A boolean.
        type: raw
      # From here on, written by `make generate` from plugins/plugin_utils/_image_roles.py.
      restore_base_path:
        description: The folder of the store, on O(restore_host). An export creates it if it is absent. On the controller,
          a relative path starts at the folder in which Ansible was started. In S3, the prefix of the store's keys.
          V(/) is the whole bucket. If it is not defined, C(backup_base_path) applies.
        type: str
      restore_storage:
        description: The kind of store. The default is a folder. O(boatyard.kube.image_restore#module:storage) lists
          its keys. If it is not defined, C(backup_storage) applies. A mapping.
        type: raw
      restore_aws:
        description: The AWS identity for ECR, and for an S3 store that names no login of its own. The default is
          whatever boto3 finds on the host that opens the store. O(boatyard.kube.image_restore#module:aws) lists
          its keys. If it is not defined, C(backup_aws) applies. A mapping.
        type: raw
      restore_registries:
        description: How to reach registries. One that is not listed is reached over HTTPS and verified with the
          system's CAs. Proxies come from E(HTTPS_PROXY), E(HTTP_PROXY) and E(NO_PROXY). O(boatyard.kube.image_restore#module:registries)
          lists its keys. If it is not defined, C(backup_registries) applies. A list of mappings.
        type: raw
      restore_docker_config:
        description: A Docker configuration with logins or helpers, as a path on O(restore_host), its text or a
          dictionary. A login in O(restore_registries) comes first. The default is C(config.json) in E(DOCKER_CONFIG)
          or C(~/.docker), if it exists. If it is not defined, C(backup_docker_config) applies.
        type: raw
