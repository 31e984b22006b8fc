---
# An empty answer of a survey leaves a variable unset.
__backup_name: "{{ 'backup' if backup_name == '' else backup_name }}"
__backup_base_path: "{{ backup_base_path or export_images_base_path | default('') }}"
# Beside a path of its own, an empty storage is a folder.
__backup_storage: >-
  {{ export_images_storage | default({})
     if backup_storage == '' and __backup_base_path == export_images_base_path | default('') else backup_storage }}
__backup_host: "{{ backup_host or export_images_host | default('') or 'localhost' }}"
__backup_host_becomes: >-
  {{ (export_images_become if export_images_become | default('') != '' else __backup_host != 'localhost'
      and hostvars[__backup_host].ansible_become | default(false)) | bool }}
__backup_become: "{{ __backup_host_becomes if backup_become == '' else backup_become }}"
