---
- name: Apply the addons alone
  hosts: kube_control_plane
  gather_facts: false
  become: true
  vars_files: [../../playbooks/vars/cluster.yml]
  roles: [boatyard.kube.addons]
