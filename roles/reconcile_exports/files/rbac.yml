---
# What reconciling needs besides the rights of roles/export_images/files/rbac, for the same account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: image-export-reconcile
rules:
  - apiGroups: [raczylo.com]
    resources: [clusterimageexports]
    verbs: [get, list, delete]
  - apiGroups: [raczylo.com]
    resources: [clusterimageexports/status]
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [clusterimageexports.raczylo.com]
    verbs: [get]
  # Only until the CRD is installed.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: image-export-reconcile
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: image-export-reconcile
subjects:
  - kind: ServiceAccount
    name: image-export
    namespace: image-export
