---
# Run under `tests/lab/lab run`, as `make scenario` does. A scenario's hosts and tests are in its molecule.yml.
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${ANSIBLE_INVENTORY}
  playbooks:
    prepare: ../shared/prepare.yml
    converge: ../shared/converge.yml
    verify: ../shared/verify.yml
scenario:
  test_sequence: [prepare, verify]
