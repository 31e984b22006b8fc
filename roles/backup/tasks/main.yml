---
- name: Read the control planes and the etcd hosts
  boatyard.kube.internal.host_state:
  loop: "{{ query('boatyard.kube.members', 'control_plane', 'etcd') }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  become: true
  ignore_unreachable: true
  # Any healthy host will do, and the next task says if there is none.
  failed_when: false

- name: Back up, and report also when images failed
  block:
    - name: Save the snapshot, the secrets and the images
      boatyard.kube.internal.backup:
        passphrase: "{{ backup_passphrase }}"
        key: "{{ backup_key }}"
        control_planes: "{{ query('boatyard.kube.members', 'control_plane') }}"
        etcd_hosts: "{{ query('boatyard.kube.members', 'etcd') }}"
        store_host: "{{ lookup('boatyard.kube.store_setting', 'backup', 'host') }}"
        store_become: "{{ lookup('boatyard.kube.store_setting', 'backup', 'become') }}"
        store:
          base_path: "{{ lookup('boatyard.kube.store_setting', 'backup', 'base_path') }}"
          storage: "{{ lookup('boatyard.kube.store_setting', 'backup', 'storage') }}"
          aws: "{{ lookup('boatyard.kube.store_setting', 'backup', 'aws') }}"
          name: "{{ __backup_name }}"
          retention: "{{ backup_retention }}"
          ttl_days_after_finished: "{{ backup_ttl_days_after_finished }}"
          kubeconfig: "{{ backup_kubeconfig }}"
          registries: "{{ lookup('boatyard.kube.store_setting', 'backup', 'registries') }}"
          docker_config: "{{ lookup('boatyard.kube.store_setting', 'backup', 'docker_config') }}"
          image_pull_secrets: "{{ lookup('boatyard.kube.store_setting', 'backup', 'image_pull_secrets') }}"
          additional_images: "{{ lookup('boatyard.kube.store_setting', 'backup', 'additional_images') }}"
          excludes: "{{ backup_excludes }}"
      register: backup_result
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          backup: "{{ backup_result.export | dict2items | rejectattr('key', 'eq', 'images') | items2dict }}"
        aggregate: false
      when: backup_result.export is defined

    - name: Show the backup
      ansible.builtin.debug:
        msg: "{{ backup_result.table }}"
      when: backup_result.table is defined
