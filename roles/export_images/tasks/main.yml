---
- name: Get credentials from the control plane
  ansible.builtin.include_tasks: admin_conf.yml
  when: __export_images_needs_admin_conf

- name: Export, and report also when images failed
  block:
    - name: Export the images
      boatyard.kube.image_export:
        definition: "{{ export_images_definition or omit }}"
        base_path: "{{ export_images_base_path or omit }}"
        storage: "{{ export_images_storage or omit }}"
        name: "{{ export_images_name or omit }}"
        created_at: "{{ export_images_created_at or omit }}"
        job_annotations: "{{ export_images_job_annotations or omit }}"
        retention: "{{ omit if export_images_retention == '' else export_images_retention }}"
        ttl_days_after_finished: >-
          {{ omit if export_images_ttl_days_after_finished == '' else export_images_ttl_days_after_finished }}
        remove_newest_good: "{{ export_images_remove_newest_good }}"
        verify: "{{ export_images_verify }}"
        kubeconfig: "{{ __export_images_admin_conf if __export_images_needs_admin_conf else export_images_kubeconfig }}"
        context: "{{ export_images_context }}"
        discover: "{{ export_images_discover }}"
        namespaces: "{{ export_images_namespaces }}"
        excluded_namespaces: "{{ export_images_excluded_namespaces }}"
        includes: "{{ export_images_includes }}"
        excludes: "{{ export_images_excludes }}"
        additional_images: "{{ export_images_additional_images }}"
        image_pull_secrets: "{{ export_images_image_pull_secrets }}"
        registries: "{{ export_images_registries }}"
        referrers: "{{ export_images_referrers }}"
        max_concurrent_jobs: "{{ omit if export_images_max_concurrent_jobs == '' else export_images_max_concurrent_jobs }}"
        manifests: "{{ export_images_manifests }}"
        platforms: "{{ export_images_platforms }}"
        docker_config: "{{ export_images_docker_config or omit }}"
        aws: "{{ export_images_aws or omit }}"
        jobs: "{{ export_images_jobs or omit }}"
      delegate_to: "{{ lookup('boatyard.kube.store_setting', 'export_images', 'host') }}"
      register: export_images_result
      vars:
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
