---
- name: Ask for confirmation
  ansible.builtin.assert:
    that: reset_confirm | default('') | boatyard.kube.boolean('reset_confirm') or ansible_check_mode
    fail_msg: This deletes etcd's data and every key on these hosts. Set reset_confirm=true to go on.
    quiet: true

- name: Take the cluster off the host
  boatyard.kube.host_reset:
    etcd_data_dir: "{{ etcd_data_dir | default(omit, true) }}"

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      reset:
        hosts: "{{ ansible_play_hosts }}"
    aggregate: false
  run_once: true
