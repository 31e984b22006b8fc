---
ansible:
  env:
    LAB_HOSTS: cp1 etcd1 node1 node2
    LAB_TESTS: tests/scenarios/test_real_hosts.py
