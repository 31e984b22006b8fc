---
ansible:
  env:
    LAB_HOSTS: cp1 node1 node2
scenario:
  test_sequence: [prepare, converge, idempotence]
