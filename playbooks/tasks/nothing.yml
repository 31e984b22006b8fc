---
# A playbook includes this file in place of one that is not wanted, so that Ansible prints no skipped task.
[]
