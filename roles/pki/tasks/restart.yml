---
# Servers restart before their clients, and the controller manager before the kubelets that it signs for.
- name: Restart etcd for new certificates
  boatyard.kube.internal.component_refresh:
    plan: refresh
    names: [etcd]
  when: __preflight_host_state.runs is contains 'etcd'

- name: Restart the control plane for new certificates
  when: __preflight_host_state.runs is contains 'control_plane'
  block:
    - name: Refresh the API server
      boatyard.kube.internal.component_refresh:
        plan: refresh
        names: [kube-apiserver]

    - name: Refresh the controller manager, the scheduler and keepalived
      boatyard.kube.internal.component_refresh:
        plan: refresh
        names: [kube-controller-manager, kube-scheduler, kube-keepalived]

    - name: Wait until the API answers on the virtual address
      boatyard.kube.internal.virtual_address:
        plan: deployed_virtual_address

    - name: Write the users' kubeconfigs
      boatyard.kube.kubeconfig:
        plan: admin_kubeconfigs

- name: Restart the node components for new certificates
  boatyard.kube.internal.component_refresh:
    plan: refresh

- name: Save kubeconfigs on the controller
  boatyard.kube.internal.save_kubeconfig:
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  run_once: true
  # At -vvv the connection prints what a module returns.
  no_log: true
