---
- name: Run kube-apiserver
  boatyard.kube.internal.steps:
    plan: [apiserver]

- name: Check any OIDC issuers, and run keepalived for any virtual address
  boatyard.kube.internal.steps:
    plan: [token_issuers, keepalived]

# The address must answer before any kubeconfig names it.
- name: Write the users' kubeconfigs, and grant their rights
  boatyard.kube.internal.steps:
    plan:
      - virtual_address
      - admin_kubeconfigs
      - {step: apiserver_rights, once: true}
  # Otherwise the workers would go on to an address that does not work.
  any_errors_fatal: true
