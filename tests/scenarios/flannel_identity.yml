---
- name: Give flannel its certificate and rights, without running it
  hosts: kube_control_plane
  gather_facts: false
  become: true
  vars_files: [../../playbooks/vars/cluster.yml]
  roles: [boatyard.kube.preflight, boatyard.kube.pki]
  tasks:
    - name: Let the network read the nodes
      boatyard.kube.internal.manifests:
        plan: network_rights
