---
# The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
__restore_python: >-
  {{ ansible_playbook_python if restore_host == 'localhost'
     else hostvars[restore_host].ansible_python_interpreter | default('auto_silent') }}
