---
- name: Get credentials from the control plane
  ansible.builtin.include_tasks: admin_conf.yml
  when: __export_images_needs_admin_conf

- name: Export, and report also when images failed
  block:
    - name: Export the images
      boatyard.kube.image_export:
        kubeconfig: "{{ __export_images_admin_conf if __export_images_needs_admin_conf else export_images_kubeconfig }}"
      delegate_to: "{{ lookup('boatyard.kube.store_setting', 'export_images', 'host') }}"
      register: export_images_result
      vars:
        __options_from_role: export_images
        ansible_become: "{{ lookup('boatyard.kube.store_setting', 'export_images', 'become') }}"
        ansible_python_interpreter: "{{ lookup('boatyard.kube.store_setting', 'export_images', 'python') }}"
        # Keeps the credentials out of a temporary file.
        ansible_pipelining: true
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          export_images: "{{ export_images_result.export | dict2items | rejectattr('key', 'eq', 'images') | items2dict }}"
        aggregate: false
      when: export_images_result.export is defined

    - name: Show the images
      ansible.builtin.debug:
        msg: "{{ export_images_result.table }}"
      when: export_images_result.table is defined
