---
# The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
__restore_python: >-
  {{ ansible_playbook_python if restore_host in ['', 'localhost']
     else hostvars[restore_host].ansible_python_interpreter | default('auto_silent') }}
__restore_preload: "{{ restore_preload in ['', none] or restore_preload | bool }}"
