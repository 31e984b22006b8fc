---
# An empty answer of a survey leaves a variable unset.
__backup_name: "{{ 'backup' if backup_name == '' else backup_name }}"
__backup_base_path: "{{ backup_base_path or export_images_base_path | default('') }}"
# Beside a path of its own, an empty storage is a folder.
__backup_storage: >-
  {{ export_images_storage | default({})
     if backup_storage == '' and __backup_base_path == export_images_base_path | default('') else backup_storage }}
__backup_aws: "{{ export_images_aws | default({}) if backup_aws == '' else backup_aws }}"
__backup_registries: "{{ export_images_registries | default([]) if backup_registries == '' else backup_registries }}"
__backup_docker_config: >-
  {{ export_images_docker_config | default('') if backup_docker_config == '' else backup_docker_config }}
__backup_image_pull_secrets: >-
  {{ export_images_image_pull_secrets | default([]) if backup_image_pull_secrets == '' else backup_image_pull_secrets }}
__backup_additional_images: >-
  {{ export_images_additional_images | default([]) if backup_additional_images == '' else backup_additional_images }}
__backup_host: "{{ backup_host or export_images_host | default('') or 'localhost' }}"
__backup_host_becomes: >-
  {{ (export_images_become if export_images_become | default('') != '' else __backup_host != 'localhost'
      and hostvars[__backup_host].ansible_become | default(false)) | bool }}
__backup_become: "{{ __backup_host_becomes if backup_become == '' else backup_become }}"
