---
- name: Load the store's images into containerd
  boatyard.kube.image_load:
    base_path: "{{ preload_images_base_path }}"
    storage: "{{ preload_images_storage or omit }}"
    aws: "{{ preload_images_aws or omit }}"
    export: "{{ preload_images_export }}"
    name: "{{ '' if preload_images_export else preload_images_name }}"
    store_host: "{{ lookup('boatyard.kube.store_setting', 'preload_images', 'host') }}"
    store_become: "{{ lookup('boatyard.kube.store_setting', 'preload_images', 'become') }}"
    snapshotter: "{{ preload_images_snapshotter }}"
    parcel_mib: "{{ preload_images_parcel_mib }}"
  when: preload_images_base_path is truthy
