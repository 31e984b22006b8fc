---
- name: Run a cfssl server
  hosts: node1
  gather_facts: false
  become: true
  roles: [boatyard.kube.cfssl]
