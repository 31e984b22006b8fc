---
# The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
__restore_images_python: >-
  {{ ansible_playbook_python if restore_images_host == 'localhost'
     else hostvars[restore_images_host].ansible_python_interpreter | default('auto_silent') }}
# An id says which export is meant, whatever name the inventory gives.
__restore_images_name: "{{ '' if restore_images_export else restore_images_name }}"
restore_images_result: "{{ __restore_images_pushed if restore_images_to == 'registry' else __restore_images_loaded }}"
