---
- name: Back up the cluster's images
  # A limit would leave out localhost, and so skip the backup. Any host will do, as all work is delegated.
  hosts: "{{ 'localhost:all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  pre_tasks:
    - name: Go on with one host
      ansible.builtin.meta: end_host
      when: inventory_hostname != ansible_play_hosts_all[0]
  roles:
    - role: boatyard.kube.export_images
      export_images_control_plane: "{{ groups.kube_control_plane | default([]) }}"
