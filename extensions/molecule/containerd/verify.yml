---
- name: Verify
  hosts: kube_control_plane
  gather_facts: false
  become: true
  tasks:
    - name: Ask containerd for the state of its CRI plugin
      ansible.builtin.command: ctr plugins list id==cri
      register: plugins
      changed_when: false
      failed_when: plugins.stdout is not search('cri +\S+ +ok')
