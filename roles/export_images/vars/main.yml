---
__export_images_control_plane: >-
  {{ export_images_control_plane | regex_findall('[^][\s,"]+') if export_images_control_plane is string
     else export_images_control_plane }}
__export_images_admin_conf_path: /etc/kubernetes/admin.conf
__export_images_credential_variables:
  - K8S_AUTH_KUBECONFIG
  - K8S_AUTH_CONTEXT
  - K8S_AUTH_HOST
  - K8S_AUTH_API_KEY
  - K8S_AUTH_USERNAME
  - K8S_AUTH_CLIENT_CERT
  - K8S_AUTH_CERT_FILE
__export_images_has_credentials: >-
  {{ ([export_images_kubeconfig, export_images_context]
      + query('ansible.builtin.env', *__export_images_credential_variables)) is any }}
__export_images_needs_admin_conf: >-
  {{ __export_images_control_plane is truthy and not __export_images_has_credentials
     and (export_images_discover | boatyard.kube.boolean('export_images_discover', true)
          or export_images_image_pull_secrets is truthy or export_images_jobs is truthy
          or [export_images_storage, export_images_definition] | string is search('secret_?[nN]ame|imagePullSecrets')) }}
__export_images_admin_conf: >-
  {{ __export_images_reads.results | default([]) | selectattr('content', 'defined') | map(attribute='content')
     | first | default('') | b64decode }}
