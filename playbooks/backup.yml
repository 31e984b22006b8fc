---
- name: Back up the cluster
  # A limit would leave out localhost, and so skip the backup. Any host will do, as all work is delegated.
  hosts: "{{ 'localhost:all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  vars_files: [vars/cluster.yml]
  tasks:
    - name: Go on with one host
      ansible.builtin.meta: end_host
      when: inventory_hostname != ansible_play_hosts_all[0]
    - name: Backup
      ansible.builtin.import_role: {name: boatyard.kube.backup, rolespec_validate: false}
