---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Mint a token and write the userdata
  boatyard.kube.internal.userdata_issue:
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true
  # At -vvv the connection prints what a module returns.
  no_log: true
  register: userdata_result

- name: Show the userdata
  ansible.builtin.debug:
    var: userdata_result.summary
  run_once: true

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      userdata_summary: "{{ userdata_result.summary }}"
    aggregate: false
  run_once: true
