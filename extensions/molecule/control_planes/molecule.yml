---
ansible:
  env:
    LAB_HOSTS: cp1 cp2 cp3
    LAB_TESTS: tests/scenarios/test_control_planes.py tests/scenarios/test_rotation.py
