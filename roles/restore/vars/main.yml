---
# An empty answer of a survey leaves a variable unset, which leads to the store that backup writes to.
__restore_exports_path: "{{ export_images_base_path | default('') }}"
__restore_backups_path: "{{ backup_base_path | default('') or __restore_exports_path }}"
__restore_backups_storage: >-
  {{ export_images_storage | default({})
     if backup_storage is undefined or (backup_storage == '' and __restore_backups_path == __restore_exports_path)
     else backup_storage }}
__restore_base_path: "{{ restore_base_path or __restore_backups_path }}"
__restore_storage: >-
  {{ __restore_backups_storage if restore_storage == '' and __restore_base_path == __restore_backups_path
     else restore_storage }}
__restore_key: "{{ restore_key or ('' if restore_passphrase else backup_key | default('')) }}"
__restore_passphrase: >-
  {{ backup_passphrase | default('') if restore_passphrase == '' and not __restore_key else restore_passphrase }}
__restore_name: "{{ restore_name or backup_name | default('') }}"
__restore_aws: >-
  {{ [restore_aws, backup_aws | default(''), export_images_aws | default('')]
     | reject('eq', '') | first | default('') }}
__restore_registries: >-
  {{ [restore_registries, backup_registries | default(''), export_images_registries | default('')]
     | reject('eq', '') | first | default('') }}
__restore_docker_config: >-
  {{ [restore_docker_config, backup_docker_config | default(''), export_images_docker_config | default('')]
     | reject('eq', '') | first | default('') }}
__restore_host: "{{ restore_host or backup_host | default('') or export_images_host | default('') or 'localhost' }}"
__restore_become: >-
  {{ [restore_become, backup_become | default(''), export_images_become | default('')] | reject('eq', '') | first
     | default(__restore_host != 'localhost' and hostvars[__restore_host].ansible_become | default(false)) | bool }}
# The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
__restore_python: >-
  {{ ansible_playbook_python if __restore_host == 'localhost'
     else hostvars[__restore_host].ansible_python_interpreter | default('auto_silent') }}
