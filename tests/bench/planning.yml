---
- name: Validate and plan every host
  hosts: all
  gather_facts: false
  vars_files: [../../playbooks/vars/cluster.yml]
  tasks:
    - name: Preflight
      ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
      tags: [preflight]
    - name: Do the least that a task can do
      ansible.builtin.ping:
      tags: [never, ping]
