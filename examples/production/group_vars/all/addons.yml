---
addons_charts:
  # It serves `kubectl top` and autoscalers. It verifies the kubelets, and the API server verifies it.
  metrics-server:
    chart: metrics-server
    repo: https://kubernetes-sigs.github.io/metrics-server/
    version: 3.13.1
    namespace: metrics-server
    values:
      # An upgrade keeps the chart's certificate, which by default ends after a year.
      tls: {type: helm, helm: {certDurationDays: 3650}}
      apiService: {insecureSkipTLSVerify: false}

  # A claim that names no StorageClass gets a folder on its pod's node. A backup does not hold that data.
  local-path-provisioner:
    chart: oci://ghcr.io/rancher/local-path-provisioner/charts/local-path-provisioner
    version: 0.0.37
    namespace: local-path-storage
    values:
      storageClass: {defaultClass: true}
      helperImage: {tag: "1.37.0"}

  # A Service of the type LoadBalancer gets an address of the pool below. A firewall must let port 7946 through.
  metallb:
    chart: metallb
    repo: https://metallb.github.io/metallb
    version: 0.16.1
    namespace: metallb-system
    values:
      frrk8s: {enabled: false}

addons_manifests:
  # Namespaces come before the charts. These two have pods that use the host's folders or its network.
  namespaces:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: local-path-storage
        labels: &privileged
          pod-security.kubernetes.io/enforce: privileged
          pod-security.kubernetes.io/audit: privileged
          pod-security.kubernetes.io/warn: privileged
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: metallb-system
        labels: *privileged

  # Custom resources come after the charts that define them. The pool must not hold kube_api_vip.
  address-pool:
    - apiVersion: metallb.io/v1beta1
      kind: IPAddressPool
      metadata: {name: default, namespace: metallb-system}
      spec: {addresses: [192.0.2.240-192.0.2.250]}
    - apiVersion: metallb.io/v1beta1
      kind: L2Advertisement
      metadata: {name: default, namespace: metallb-system}
      spec: {ipAddressPools: [default]}

  # The issuer's group cluster-viewers may read everything but Secrets.
  viewers:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: cluster-viewers}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects:
      - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "oidc:cluster-viewers"}

  prometheus-account: "{{ inventory_dir }}/prometheus/rbac.yml"

# A patch changes an object of addons_manifests, or of CoreDNS, and its file stays as it came.
addons_patches:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: coredns, namespace: kube-system}
    spec:
      template:
        spec:
          containers:
            - name: coredns
              resources: {limits: {memory: 300Mi}}
