---
# kubelet_auth_enabled has no default here: bootstrap runs this role only where it is set.
kubelet_auth_client_ca_configmap: {}
kubelet_auth_client_ca_file: ""
kubelet_auth_client_ca_data: ""
kubelet_auth_exclude_fingerprints: []
kubelet_auth_kubeconfig: ""
kubelet_auth_context: ""
kubelet_auth_dest: ""
kubelet_auth_interval: 1m
kubelet_auth_restart: true
kubelet_auth_api_host: "{{ __kubelet_auth_usual_api_host }}"
kubelet_auth_admin_kubeconfig: /etc/kubernetes/admin.conf
kubelet_auth_apiserver_user: kube-apiserver-kubelet-client
kubelet_auth_metrics_readers: []
kubelet_auth_configmap_readers: []
kubelet_auth_virtual_name: ""
kubelet_auth_virtual_directory: "{{ __kubelet_auth_usual_directory }}"
kubelet_auth_virtual_sans: "{{ __kubelet_auth_usual_sans }}"
kubelet_auth_virtual_server: ""
kubelet_auth_virtual_owner: ""
kubelet_auth_virtual_days: 365
kubelet_auth_virtual_cluster_roles: []
kubelet_auth_virtual_ca_directory: /etc/kubernetes/pki
