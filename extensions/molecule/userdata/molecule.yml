---
ansible:
  env:
    LAB_HOSTS: cp1 node1
    LAB_TESTS: tests/scenarios/test_userdata.py
