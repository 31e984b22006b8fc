---
- name: Run etcd
  boatyard.kube.component:
    plan: etcd
  register: __etcd_run

- name: Look again at the members that waited for the others
  boatyard.kube.component:
    plan: etcd
  when: __etcd_run.waiting
