---
# Rights to export one namespace. Apply it with -n in each.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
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
kind: RoleBinding
metadata:
  name: image-export
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: image-export
subjects:
  - kind: ServiceAccount
    name: image-export
    namespace: image-export
