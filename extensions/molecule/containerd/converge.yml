---
- name: Converge
  hosts: kube_control_plane
  gather_facts: false
  become: true
  roles:
    - boatyard.kube.host
    - boatyard.kube.containerd
