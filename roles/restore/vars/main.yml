---
# A survey's empty answer leaves a variable unset, so that the variable of backup applies.
__restore_key: "{{ restore_key or ('' if restore_passphrase else backup_key | default('')) }}"
__restore_passphrase: >-
  {{ backup_passphrase | default('') if restore_passphrase == '' and not __restore_key else restore_passphrase }}
__restore_name: "{{ restore_name or backup_name | default('') }}"
