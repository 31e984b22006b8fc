---
# An empty answer of a survey leaves a variable unset.
__preload_images_host: "{{ preload_images_host or 'localhost' }}"
__preload_images_host_becomes: >-
  {{ __preload_images_host != 'localhost' and hostvars[__preload_images_host].ansible_become | default(false) | bool }}
__preload_images_become: "{{ __preload_images_host_becomes if preload_images_become == '' else preload_images_become }}"
