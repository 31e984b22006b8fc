---
ansible:
  env:
    LAB_HOSTS: cp1
    LAB_TESTS: tests/scenarios/test_installed.py tests/scenarios/test_examples.py
