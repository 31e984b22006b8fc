---
# For a Prometheus in a pod with the account of rbac.yml, in a cluster with `kube_metrics_address: node`.
# Every job finds its targets among the Nodes, so a component that is down stays a target.
global:
  scrape_interval: 30s

scrape_configs:
  - job_name: kubelet
    kubernetes_sd_configs: &nodes
      - role: node
    scheme: https
    tls_config: &cluster_ca
      ca_file: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    authorization: &token
      credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token

  # The kubelet also serves what its containers use.
  - job_name: cadvisor
    kubernetes_sd_configs: *nodes
    metrics_path: /metrics/cadvisor
    scheme: https
    tls_config: *cluster_ca
    authorization: *token

  - job_name: kube-apiserver
    kubernetes_sd_configs: *nodes
    scheme: https
    tls_config: *cluster_ca
    authorization: *token
    relabel_configs:
      - &control_planes
        action: keep
        source_labels: [__meta_kubernetes_node_labelpresent_node_role_kubernetes_io_control_plane]
        regex: "true"
      # A Node is found with its kubelet's port, which this replaces.
      - {source_labels: [__address__], regex: '(.+):\d+', target_label: __address__, replacement: "$1:6443"}

  - job_name: kube-controller-manager
    kubernetes_sd_configs: *nodes
    scheme: https
    tls_config: *cluster_ca
    authorization: *token
    relabel_configs:
      - *control_planes
      - {source_labels: [__address__], regex: '(.+):\d+', target_label: __address__, replacement: "$1:10257"}

  - job_name: kube-scheduler
    kubernetes_sd_configs: *nodes
    scheme: https
    tls_config: *cluster_ca
    authorization: *token
    relabel_configs:
      - *control_planes
      - {source_labels: [__address__], regex: '(.+):\d+', target_label: __address__, replacement: "$1:10259"}

  # The last two use plain HTTP, so they are not sent the token.
  # For the hosts of the group etcd, which need not be Nodes, keep only job_name and add
  #   static_configs: [{targets: ["192.0.2.21:2381", "192.0.2.22:2381", "192.0.2.23:2381"]}]
  - job_name: etcd
    kubernetes_sd_configs: *nodes
    relabel_configs:
      - *control_planes
      - {source_labels: [__address__], regex: '(.+):\d+', target_label: __address__, replacement: "$1:2381"}

  - job_name: kube-proxy
    kubernetes_sd_configs: *nodes
    relabel_configs:
      - {source_labels: [__address__], regex: '(.+):\d+', target_label: __address__, replacement: "$1:10249"}
