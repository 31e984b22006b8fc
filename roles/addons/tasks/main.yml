---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Apply the addons
  boatyard.kube.internal.addons:
    plan: addons
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true
