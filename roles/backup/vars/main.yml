---
# An empty answer of a survey leaves a variable unset.
__backup_name: "{{ 'backup' if backup_name == '' else backup_name }}"
