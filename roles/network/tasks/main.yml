---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

# It comes before the rights, by which a cluster of an older release is told from a new one.
- name: Record the first encapsulation
  boatyard.kube.internal.encapsulation:
    plan: first_encapsulation
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true

- name: Let the network read the nodes
  boatyard.kube.internal.manifests:
    plan: network_rights
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true

- name: Remove a network that is not chosen
  boatyard.kube.internal.component:
    plan: other_network

- name: Run the network
  boatyard.kube.internal.component:
    plan: network

- name: Keep the rules of Services and host ports
  boatyard.kube.internal.component:
    plan: netfilter

# The network is the last of the API's clients to move.
- name: Remove a balancer that the node has left
  boatyard.kube.internal.component:
    plan: unused_balancer

- name: Wait until the nodes are Ready
  boatyard.kube.internal.ready_nodes:
    plan: ready_nodes
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true

- name: Choose or switch the encapsulation
  boatyard.kube.internal.encapsulation:
    plan: encapsulation
  delegate_to: "{{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') or inventory_hostname }}"
  run_once: true
