---
- name: Read the cluster, unless a role has
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: alone}
  when: __preflight_survey is undefined

- name: Run the kubelet
  boatyard.kube.component:
    plan: kubelet

- name: Label and taint the nodes
  boatyard.kube.nodes:
    plan: nodes
  delegate_to: "{{ ansible_facts.boatyard_lead | default(inventory_hostname) }}"
  run_once: true
  when: ansible_facts.boatyard_lead is defined
