---
- name: Load the store's images into containerd
  boatyard.kube.image_load:
    name: "{{ '' if preload_images_export else preload_images_name }}"
  when: preload_images_base_path is truthy
  vars:
    __options_from_role: preload_images
