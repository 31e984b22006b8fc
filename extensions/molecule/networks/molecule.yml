---
ansible:
  env:
    LAB_HOSTS: cp1 node1
    LAB_TESTS: tests/scenarios/test_addons.py tests/scenarios/test_networks.py
