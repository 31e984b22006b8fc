---
- name: Run etcd where it has data, or found it
  boatyard.kube.etcd_member:
    plan: etcd
    join: false
  register: __etcd_run

- name: Let the other members join, one at a time
  boatyard.kube.etcd_member:
    plan: etcd
  when: __etcd_run.waiting
