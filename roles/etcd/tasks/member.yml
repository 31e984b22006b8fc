---
- name: Start or bootstrap etcd
  boatyard.kube.internal.steps:
    plan: [etcd]
  register: __etcd_run

- name: Let new members join, and free space if etcd is full
  boatyard.kube.internal.steps:
    plan:
      - step: etcd
        if: "{{ __etcd_run.waiting }}"
        options: {join: true}
      # A member that was waiting for the others could not yet tell whether etcd is full.
      - step: etcd
        if: "{{ __etcd_run.full or __etcd_run.waiting }}"
        one_at_a_time: true
        options: {free_space: true}
