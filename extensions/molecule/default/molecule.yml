---
ansible:
  env:
    LAB_HOSTS: cp1 node1 node2
    LAB_TESTS: >-
      tests/scenarios/test_cluster.py tests/scenarios/test_changes.py tests/scenarios/test_export.py
      tests/scenarios/test_export_jobs.py tests/scenarios/test_joining.py tests/scenarios/test_certificates.py
      tests/scenarios/test_restore.py
scenario:
  test_sequence: [prepare, converge, idempotence, verify]
