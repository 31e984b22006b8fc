---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Let the hosts ask for renewals
  boatyard.kube.internal.manifests:
    plan: renewal_rights
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true

- name: Run the timer that renews certificates
  boatyard.kube.internal.component:
    plan: renewal
