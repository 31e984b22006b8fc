---
# A turn that is taken up after its reboot has no results of the stages before that.
__reboot_outcome:
  state: "{{ ('rebooted' if __reboot_leave.reboots else 'not rebooted') if __reboot.leaves else 'finished' }}"
  reasons: "{{ __reboot_leave.reasons | default([]) }}"
  packages: "{{ __reboot_update.packages | default([]) }}"
