---
# A survey's empty answer leaves a variable unset, so that the variable of backup applies.
__restore_backup_key: "{{ restore_key or ('' if restore_passphrase else backup_key | default('')) }}"
__restore_backup_passphrase: >-
  {{ backup_passphrase | default('') if restore_passphrase == '' and not __restore_backup_key else restore_passphrase }}
__restore_name: "{{ restore_name or backup_name | default('') }}"
__restore_snapshot: "{{ restore_snapshot | default('', true) | string | trim }}"
__restore_from_snapshot: "{{ __restore_snapshot != '' }}"
__restore_key: "{{ __restore_transfer_key if __restore_from_snapshot else __restore_backup_key }}"
__restore_passphrase: "{{ '' if __restore_from_snapshot else __restore_backup_passphrase }}"
