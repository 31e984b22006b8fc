---
restore_passphrase: ""
restore_key: ""
restore_backup: ""
restore_name: "{{ backup_name | default('') }}"
restore_in_place: false
restore_snapshot: ""
restore_confirm: false
restore_again: ""
restore_registry: ""
restore_preload: true
restore_host: ""
restore_become: ""
# Empty text inherits too. A template with `default` would hide an undefined variable inside backup_base_path.
restore_base_path: ""
# From here on, written by `make generate` from plugins/plugin_utils/_image_roles.py.
restore_storage: "{{ backup_storage | default(export_images_storage | default({})) }}"
restore_aws: "{{ backup_aws | default(export_images_aws | default({})) }}"
restore_registries: "{{ backup_registries | default(export_images_registries | default([])) }}"
restore_docker_config: "{{ backup_docker_config | default(export_images_docker_config | default('')) }}"
