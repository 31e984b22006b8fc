---
# The hosts come from an inventory, so molecule needs no driver. `make molecule S=NAME` gives it the lab's.
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${ANSIBLE_INVENTORY}
  playbooks:
    prepare: ../prepare.yml
