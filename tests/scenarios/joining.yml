---
- name: Run what joining needs
  hosts: kube_control_plane
  gather_facts: false
  become: true
  vars_files: [../../playbooks/vars/cluster.yml]
  roles:
    - boatyard.kube.preflight
    - boatyard.kube.host
    - boatyard.kube.pki
    - {role: boatyard.kube.joining, tags: [alone]}
