---
- name: Run the role alone
  hosts: all
  gather_facts: false
  become: true
  roles: [boatyard.kube.credential_provider]
