---
# An empty answer of a survey leaves a variable unset, which leads to that of backup.
__restore_key: "{{ restore_key or ('' if restore_passphrase else backup_key | default('')) }}"
__restore_passphrase: >-
  {{ backup_passphrase | default('') if restore_passphrase == '' and not __restore_key else restore_passphrase }}
__restore_name: "{{ restore_name or backup_name | default('') }}"
