---
- name: Read the control planes and the etcd hosts
  boatyard.kube.internal.host_state:
    optional: true
  loop: "{{ query('boatyard.kube.members', 'control_plane', 'etcd') }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  become: true
  # One healthy host is enough. The next task fails if there is none.
  failed_when: false
  register: __backup_hosts

- name: Back up, and report also when images failed
  block:
    - name: Save the snapshot, the secrets and the images
      boatyard.kube.internal.backup:
        passphrase: "{{ backup_passphrase }}"
        key: "{{ backup_key }}"
        control_planes: "{{ query('boatyard.kube.members', 'control_plane') }}"
        etcd_hosts: "{{ query('boatyard.kube.members', 'etcd') }}"
        failures: "{{ __backup_hosts.results | default([]) | selectattr('msg', 'defined') | items2dict('item', 'msg') }}"
        store:
          name: "{{ __backup_name }}"
      register: backup_result
      vars:
        __options_from_role: backup
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          backup: "{{ backup_result.export | dict2items | rejectattr('key', 'eq', 'images') | items2dict }}"
        aggregate: false
      when: backup_result.export is defined

    - name: Show the images
      ansible.builtin.debug:
        msg: "{{ backup_result.table }}"
      when: backup_result.table is defined

    - name: Show the backup
      ansible.builtin.debug:
        msg: "{{ backup_result.summary }}"
      when: backup_result.summary is defined
