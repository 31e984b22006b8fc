---
restore_backup: ""
restore_in_place: false
restore_registry: ""
restore_preload: true
# The rest are those of backup, so that one inventory serves both.
restore_passphrase: ""
restore_key: ""
restore_name: "{{ backup_name | default('') }}"
restore_base_path: ""
restore_storage: "{{ backup_storage | default(export_images_storage | default({})) }}"
restore_host: ""
restore_become: ""
restore_aws: "{{ backup_aws | default(export_images_aws | default({})) }}"
restore_registries: "{{ backup_registries | default(export_images_registries | default([])) }}"
restore_docker_config: "{{ backup_docker_config | default(export_images_docker_config | default('')) }}"
