---
# Rights to export by Jobs, beside those of cluster.yml or namespace.yml.
# Whoever makes Jobs can read every Secret of their namespace, so they have one to themselves.
apiVersion: v1
kind: Namespace
metadata:
  name: image-export-jobs
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The pods' identity. It has no rights in the cluster; bind a cloud role to it for use_role.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: worker
  namespace: image-export-jobs
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: image-export-jobs
  namespace: image-export-jobs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, delete]
  # A Secret is deleted with the Job that owns it.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: image-export-jobs
  namespace: image-export-jobs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: image-export-jobs
subjects:
  - kind: ServiceAccount
    name: image-export
    namespace: image-export
