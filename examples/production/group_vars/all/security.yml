---
# The CIS benchmark's scored checks hold, and Pod Security refuses privileged pods outside kube-system.
kube_profile: cis

# Each of the API server's configurations may be a mapping, YAML text, or a file on the controller like this one.
apiserver_audit_policy: "{{ inventory_dir }}/files/audit-policy.yml"

# People log in with a token of this issuer. The prefixes keep it from naming a user or group of Kubernetes' own.
apiserver_authentication_config:
  jwt:
    - issuer:
        url: https://login.example.org
        audiences: [kubernetes]
        certificateAuthority: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/files/ca.pem') }}"
      claimMappings:
        username: {claim: sub, prefix: "oidc:"}
        groups: {claim: groups, prefix: "oidc:"}

# A plugin that is configured here is turned on. The profile adds PodSecurity, unless you list your own.
apiserver_admission_config:
  plugins:
    - name: EventRateLimit
      configuration:
        apiVersion: eventratelimit.admission.k8s.io/v1alpha1
        kind: Configuration
        limits:
          - {type: Namespace, qps: 50, burst: 100}

# Audit events also go to a collector. The flag names the first file below, and that one names the second.
apiserver_extra_args:
  audit-webhook-config-file: /etc/kubernetes/audit-webhook.conf
  audit-webhook-batch-max-wait: 5s

# Only the API server reads these, so only the control planes get them, and only its user can read them.
host_files:
  - dest: /etc/kubernetes/audit-webhook.conf
    content:
      apiVersion: v1
      kind: Config
      current-context: audit
      contexts:
        - {name: audit, context: {cluster: collector, user: apiserver}}
      clusters:
        - name: collector
          cluster:
            server: https://audit.example.org/events
            certificate-authority: /etc/kubernetes/audit-webhook-ca.pem
      users:
        - {name: apiserver, user: {token: "{{ vault_audit_token }}"}}
  - dest: /etc/kubernetes/audit-webhook-ca.pem
    src: "{{ inventory_dir }}/files/ca.pem"
