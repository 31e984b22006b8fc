---
# A host pattern cannot read inventory variables, so restore_images_to is an extra variable here.
- name: Restore the images
  hosts: >-
    {{ groups | boatyard.kube.hosts_for('nodes') if restore_images_to | default('registry') | lower == 'nodes'
       else 'localhost:all' if ansible_limit is defined else 'localhost' }}
  gather_facts: false
  strategy: linear
  tasks:
    - name: Run on one host, with the variables of localhost
      ansible.builtin.import_tasks: tasks/localhost_variables.yml
      vars: {__localhost_roles: [restore_images, export_images]}
      when: restore_images_to | default('registry') | lower != 'nodes'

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
