---
- name: Stop without a target
  ansible.builtin.fail:
    msg: Set restore_images_registry to push to a registry, or restore_images_to=nodes to load the nodes' containerd.
  when: __restore_images_to != 'nodes' and (__restore_images_to != 'registry' or restore_images_registry is falsy)

- name: Restore, and report also when images failed
  block:
    - name: Push the images to the registry
      boatyard.kube.image_restore:
        base_path: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'base_path') }}"
        storage: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'storage') or omit }}"
        kubeconfig: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'kubeconfig') }}"
        context: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'context') }}"
        export: "{{ restore_images_export }}"
        name: "{{ __restore_images_name }}"
        registry: "{{ restore_images_registry }}"
        layout: "{{ restore_images_layout }}"
        registries: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'registries') }}"
        docker_config: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'docker_config') }}"
        aws: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'aws') or omit }}"
        max_concurrent_jobs: "{{ restore_images_max_concurrent_jobs }}"
      delegate_to: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'host') }}"
      register: __restore_images_pushed
      when: __restore_images_to == 'registry'
      vars:
        ansible_become: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'become') }}"
        ansible_python_interpreter: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'python') }}"
        # Keeps the credentials out of a temporary file.
        ansible_pipelining: true

    - name: Load the images into containerd
      boatyard.kube.image_load:
        base_path: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'base_path') }}"
        storage: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'storage') or omit }}"
        kubeconfig: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'kubeconfig') }}"
        context: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'context') }}"
        export: "{{ restore_images_export }}"
        name: "{{ __restore_images_name }}"
        aws: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'aws') or omit }}"
        store_host: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'host') }}"
        store_become: "{{ lookup('boatyard.kube.store_setting', 'restore_images', 'become') }}"
        address: "{{ restore_images_containerd_address }}"
        snapshotter: "{{ restore_images_snapshotter }}"
        parcel_mib: "{{ restore_images_parcel_mib }}"
      become: true
      register: __restore_images_loaded
      when: __restore_images_to == 'nodes'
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
