---
ansible:
  env:
    LAB_HOSTS: cp1 node1 node2
    LAB_TESTS: tests/scenarios/test_upgrade.py
