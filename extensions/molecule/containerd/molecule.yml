---
ansible:
  env:
    LAB_HOSTS: cp1
scenario:
  test_sequence: [prepare, converge, idempotence, verify]
