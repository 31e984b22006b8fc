---
ansible:
  env:
    LAB_HOSTS: cp1 node1 node2 node3 node4
    LAB_TESTS: >-
      tests/scenarios/test_kubelet.py tests/scenarios/test_kubelet_auth.py tests/scenarios/test_providers.py
      tests/scenarios/test_certificates_kubeadm.py
  executor:
    args:
      ansible_playbook:
        - --inventory=${ANSIBLE_INVENTORY}
        # It is left empty for kubeadm.
        - --limit=localhost,all,!node4
scenario:
  test_sequence: [prepare, converge, verify]
