---
__rotate_encryption_key_serves: "{{ __preflight_host_state.runs is contains 'control_plane' }}"
