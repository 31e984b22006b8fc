---
# An empty answer of a survey leaves a variable unset.
__restore_images_to: "{{ (restore_images_to or 'registry') | trim | lower }}"
__restore_images_base_path: "{{ restore_images_base_path or export_images_base_path | default('') }}"
__restore_images_storage: >-
  {{ export_images_storage | default({}) if restore_images_storage == '' else restore_images_storage }}
__restore_images_registries: >-
  {{ export_images_registries | default([]) if restore_images_registries == '' else restore_images_registries }}
__restore_images_aws: "{{ export_images_aws | default({}) if restore_images_aws == '' else restore_images_aws }}"
__restore_images_kubeconfig: >-
  {{ export_images_kubeconfig | default('') if restore_images_kubeconfig == '' else restore_images_kubeconfig }}
__restore_images_context: >-
  {{ export_images_context | default('') if restore_images_context == '' else restore_images_context }}
__restore_images_docker_config: >-
  {{ export_images_docker_config | default('') if restore_images_docker_config == '' else restore_images_docker_config }}
__restore_images_host: "{{ restore_images_host or export_images_host | default('') or 'localhost' }}"
__restore_images_host_becomes: >-
  {{ (export_images_become if export_images_become | default('') != '' else __restore_images_host != 'localhost'
      and hostvars[__restore_images_host].ansible_become | default(false)) | bool }}
__restore_images_become: "{{ __restore_images_host_becomes if restore_images_become == '' else restore_images_become }}"
# The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
__restore_images_python: >-
  {{ ansible_playbook_python if __restore_images_host == 'localhost'
     else hostvars[__restore_images_host].ansible_python_interpreter | default('auto_silent') }}
# An id says which export is meant, whatever name the inventory gives.
__restore_images_name: "{{ '' if restore_images_export else restore_images_name or export_images_name | default('') }}"
restore_images_result: "{{ __restore_images_pushed if __restore_images_to == 'registry' else __restore_images_loaded }}"
