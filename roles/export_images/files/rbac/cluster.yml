---
# Rights to export every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: image-export
rules:
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list]
  # Only for pull secrets and an S3 Secret. It opens every Secret whose name is known: drop it, or add resourceNames.
  - apiGroups: [""]
    resources: [secrets, serviceaccounts]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: image-export
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: image-export
subjects:
  - kind: ServiceAccount
    name: image-export
    namespace: image-export
