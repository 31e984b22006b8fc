---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Run kube-apiserver
  boatyard.kube.internal.component:
    plan: apiserver

- name: Check the issuers of OIDC tokens
  boatyard.kube.internal.token_issuers:
    plan: token_issuers
  when: apiserver_authentication_config is defined

# The address must answer before any kubeconfig names it.
- name: Run keepalived for the virtual address
  boatyard.kube.internal.component:
    plan: keepalived

- name: Wait until the API answers on the virtual address
  boatyard.kube.internal.virtual_address:
    plan: virtual_address
  # Otherwise the workers would go on to an address that does not work.
  any_errors_fatal: true

- name: Write the users' kubeconfigs
  boatyard.kube.kubeconfig:
    plan: admin_kubeconfigs

- name: Grant the rights of administrators, the API server and nodes
  boatyard.kube.internal.manifests:
    plan: apiserver_rights
  run_once: true

- name: Save kubeconfigs on the controller
  boatyard.kube.internal.save_kubeconfig:
  run_once: true
  # At -vvv the connection prints what a module returns.
  no_log: true
