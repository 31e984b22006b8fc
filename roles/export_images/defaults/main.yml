---
export_images_name: cluster
export_images_host: localhost
export_images_become: >-
  {{ export_images_host != 'localhost' and hostvars[export_images_host].ansible_become | default(false) | bool }}
export_images_kubeconfig: ""
export_images_context: ""
export_images_control_plane: []
export_images_discover: true
export_images_namespaces: []
export_images_excluded_namespaces: []
export_images_includes: []
export_images_excludes: []
export_images_additional_images: []
export_images_image_pull_secrets: []
export_images_registries: []
export_images_referrers: true
export_images_max_concurrent_jobs: 5
