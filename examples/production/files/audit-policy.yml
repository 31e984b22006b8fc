---
# The first rule that matches a request decides.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Who got which rights is worth the whole request.
  - level: Request
    verbs: [create, update, patch, delete]
    resources:
      - group: rbac.authorization.k8s.io
  # Never log more than metadata here, or the log would hold the Secrets.
  - level: Metadata
    resources:
      - {group: "", resources: [secrets, serviceaccounts/token, pods/exec, pods/attach]}
  - level: None
    nonResourceURLs: ["/healthz*", "/livez*", "/readyz*", /metrics]
  - level: None
    resources:
      - {group: coordination.k8s.io, resources: [leases]}
      - {group: "", resources: [events]}
  - level: None
    verbs: [get, list, watch]
    userGroups: ["system:nodes", "system:serviceaccounts"]
  - level: None
    verbs: [get, list, watch]
    users: ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", "system:kube-proxy"]
  - level: Metadata
