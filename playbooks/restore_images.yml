---
# A host pattern cannot read inventory variables, so restore_images_to is an extra variable here.
- name: Restore the images
  hosts: >-
    {{ groups | boatyard.kube.hosts_for('nodes') if restore_images_to | default('registry') | lower == 'nodes'
       else 'localhost:all' if ansible_limit is defined else 'localhost' }}
  gather_facts: false
  tasks:
    # A limit would leave out localhost. Any host will do, as a push is delegated.
    - name: Go on with one host
      ansible.builtin.meta: end_host
      when: restore_images_to | default('registry') | lower != 'nodes' and inventory_hostname != ansible_play_hosts_all[0]

    - name: Stop without nodes
      ansible.builtin.fail:
        msg: >-
          To load nodes, give restore_images_to=nodes with -e, and an inventory with the group kube_node or
          kube_control_plane.
      when:
        - restore_images_to | default('registry') | lower == 'nodes'
        - group_names is not ansible.builtin.contains 'kube_node'
        - group_names is not ansible.builtin.contains 'kube_control_plane'

    - name: Restore
      ansible.builtin.import_role: {name: boatyard.kube.restore_images}
