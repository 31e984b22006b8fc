---
# The cluster and the copying host are reached as for an export.
- name: Reconcile, and report also when objects failed
  vars:
    export_images_host: "{{ reconcile_exports_host }}"
    export_images_kubeconfig: "{{ reconcile_exports_kubeconfig }}"
    export_images_context: "{{ reconcile_exports_context }}"
    export_images_control_plane: "{{ reconcile_exports_control_plane }}"
    export_images_discover: true
  block:
    - name: Get credentials from the control plane
      ansible.builtin.import_role:
        name: boatyard.kube.export_images
        tasks_from: admin_conf
      when: __export_images_needs_admin_conf

    - name: Run the objects that are due, and remove those that have expired
      boatyard.kube.image_export_reconcile:
        kubeconfig: "{{ __export_images_admin_conf if __export_images_needs_admin_conf else export_images_kubeconfig }}"
        context: "{{ export_images_context }}"
      delegate_to: "{{ lookup('boatyard.kube.store_setting', 'export_images', 'host') }}"
      register: reconcile_exports_result
      vars:
        __options_from_role: reconcile_exports
        ansible_become: "{{ lookup('boatyard.kube.store_setting', 'export_images', 'become') }}"
        ansible_python_interpreter: "{{ lookup('boatyard.kube.store_setting', 'export_images', 'python') }}"
        ansible_pipelining: true
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          reconcile_exports: "{{ reconcile_exports_result.objects }}"
        aggregate: false
      when: reconcile_exports_result.objects is defined

    - name: Show what happened
      ansible.builtin.debug:
        msg: "{{ reconcile_exports_result.table or 'Nothing was due.' }}"
      when: reconcile_exports_result.table is defined
