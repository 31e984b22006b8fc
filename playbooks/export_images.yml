---
- name: Back up the cluster's images
  hosts: localhost
  gather_facts: false
  roles:
    - role: boatyard.kube.export_images
      export_images_control_plane: "{{ groups.kube_control_plane | default([]) }}"
