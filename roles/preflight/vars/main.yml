---
__preflight_just_read: >-
  {{ __preflight_host_state.needed | intersect(ansible_play_batch) | map('extract', hostvars)
     | selectattr('__preflight_host_state.reached', 'defined') | map(attribute='inventory_hostname') }}
# These hosts are in the play, but in another batch or kept out of the role by a condition.
__preflight_passed_over: >-
  {{ __preflight_host_state.needed | select('in', ansible_play_hosts) | reject('in', __preflight_just_read) }}
