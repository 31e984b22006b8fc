---
- name: Read the cluster, unless a role has
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: alone}
  when: __preflight_host_state is undefined

- name: Run etcd where it has data, or found it
  boatyard.kube.internal.etcd_member:
    plan: etcd
    join: false
  register: __etcd_run

- name: Let the other members join, one at a time
  boatyard.kube.internal.etcd_member:
    plan: etcd
  when: __etcd_run.waiting

- name: Free space if etcd is full
  boatyard.kube.internal.etcd_member:
    plan: etcd
    free_space: true
  # A member that was waiting for the others could not yet tell whether etcd is full.
  when: __etcd_run.full or __etcd_run.waiting
  throttle: 1
