---
- name: Run preflight if it has not run
  ansible.builtin.include_role: {name: boatyard.kube.preflight, tasks_from: standalone}
  when: __preflight_host_state is undefined

- name: Start or bootstrap etcd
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

- name: Take snapshots on a timer
  ansible.builtin.import_tasks: snapshots.yml
  when: not __etcd_timer_comes_later | default(false)
