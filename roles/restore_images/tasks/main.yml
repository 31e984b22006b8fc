---
- name: Stop without a target
  ansible.builtin.fail:
    msg: Set restore_images_registry to push to a registry, or restore_images_to=nodes to load the nodes' containerd.
  when: __restore_images_to != 'nodes' and (__restore_images_to != 'registry' or restore_images_registry is falsy)

- name: Restore, and report also when images failed
  block:
    - name: Push the images to the registry
      boatyard.kube.image_restore:
        name: "{{ __restore_images_name }}"
      delegate_to: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'host') }}"
      register: __restore_images_pushed
      when: __restore_images_to == 'registry'
      vars:
        __options_from_role: restore_images
        ansible_become: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'become') }}"
        ansible_python_interpreter: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'python') }}"
        # Keeps the credentials out of a temporary file.
        ansible_pipelining: true

    - name: Load the images into containerd
      boatyard.kube.image_load:
        name: "{{ __restore_images_name }}"
        address: "{{ restore_images_containerd_address }}"
      become: true
      register: __restore_images_loaded
      when: __restore_images_to == 'nodes'
      vars:
        __options_from_role: restore_images
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          restore_images: "{{ {destination: summary} }}"
      when: restore_images_result.export is defined
      vars:
        destination: "{{ restore_images_registry if __restore_images_to == 'registry' else inventory_hostname }}"
        summary:
          export: "{{ restore_images_result.export.id }}"
          total_images: "{{ restore_images_result.total_images }}"
          restored_images: "{{ restore_images_result.restored_images }}"
          bytes_transferred: "{{ restore_images_result.bytes_transferred }}"

    - name: Show the images
      ansible.builtin.debug:
        msg: "{{ restore_images_result.table }}"
      when: restore_images_result.table is defined
