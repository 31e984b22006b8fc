---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Run the kubelet
  boatyard.kube.internal.component:
    plan: kubelet

- name: Label and taint the nodes
  boatyard.kube.internal.nodes:
    plan: nodes
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true
  when: lookup('boatyard.kube.preflight_fact', 'boatyard_lead') is truthy
