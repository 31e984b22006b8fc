---
- name: Read the host and its variables
  boatyard.kube.internal.host_state:
  register: __preflight_host_state # noqa: var-naming[no-role-prefix]

- name: Read the progress of an earlier restore
  boatyard.kube.internal.restore_step:
    step: look

- name: Get ready for a member's snapshot
  ansible.builtin.import_tasks: snapshot.yml
  when: __restore_from_snapshot

- name: Take the versions that are unset from the backup
  boatyard.kube.internal.restore_plan:
    versions_only: true
    snapshot: "{{ __restore_snapshot }}"
    passphrase: "{{ __restore_passphrase }}"
    key: "{{ __restore_key }}"
    backup: "{{ restore_backup }}"
    in_place: "{{ restore_in_place }}"
    store:
      name: "{{ __restore_name }}"
  run_once: true
  register: __restore_versions
  vars:
    __options_from_role: restore

- name: Check again the hosts that get other versions
  boatyard.kube.internal.host_state:
    again: true
  loop: "{{ __restore_versions.outdated }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true

- name: Open the backup, and check it against all hosts
  boatyard.kube.internal.restore_plan:
    passphrase: "{{ __restore_passphrase }}"
    key: "{{ __restore_key }}"
    backup: "{{ restore_backup }}"
    in_place: "{{ restore_in_place }}"
    snapshot: "{{ __restore_snapshot }}"
    confirm: "{{ restore_confirm }}"
    again: "{{ restore_again }}"
    registry: "{{ restore_registry }}"
    preload: "{{ restore_preload }}"
    store:
      name: "{{ __restore_name }}"
  run_once: true
  register: __restore_plan
  vars:
    __options_from_role: restore

- name: Push the backup's images to the registry
  boatyard.kube.image_restore:
    export: "{{ __restore_plan.backup }}"
  delegate_to: "{{ lookup('boatyard.kube.store_setting', 'restore', 'host') }}"
  run_once: true
  when: restore_registry is truthy and __restore_plan.has_images
  vars:
    __options_from_role: restore
    ansible_become: "{{ lookup('boatyard.kube.store_setting', 'restore', 'become') }}"
    ansible_python_interpreter: "{{ lookup('boatyard.kube.store_setting', 'restore', 'python') }}"

- name: Set the variables of the later plays # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    # Check mode cannot look into a cluster that it has not started.
    __restore_starts: "{{ __restore_plan.course != 'complete' and not ansible_check_mode }}"
    __restore_completes: "{{ __restore_plan.course == 'complete' or not ansible_check_mode }}"
    containerd_mirror: "{{ __restore_plan.mirror or omit }}"
    preload_images_base_path: >-
      {{ lookup('boatyard.kube.store_setting', 'restore', 'base_path') if __restore_plan.preloads else '' }}

- name: Tell the later plays where the backup's images are # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    preload_images_storage: "{{ lookup('boatyard.kube.store_setting', 'restore', 'storage') }}"
    preload_images_aws: "{{ lookup('boatyard.kube.store_setting', 'restore', 'aws') }}"
    preload_images_host: "{{ lookup('boatyard.kube.store_setting', 'restore', 'host') }}"
    preload_images_become: "{{ lookup('boatyard.kube.store_setting', 'restore', 'become') }}"
    preload_images_export: "{{ __restore_plan.backup }}"
  when: not __restore_from_snapshot
  # The store's keys are among these variables.
  no_log: true

- name: Prepare the host
  ansible.builtin.import_role: {name: boatyard.kube.host, rolespec_validate: false}
  when: __restore_plan.course != 'complete'

- name: Replace etcd's data
  when: __restore_plan.course == 'replace'
  any_errors_fatal: true
  block:
    - name: Build each member's data from the snapshot
      boatyard.kube.internal.restore_step:
        step: stage
        passphrase: "{{ __restore_passphrase }}"
        key: "{{ __restore_key }}"

    - name: Stop the control plane and etcd
      boatyard.kube.internal.restore_step:
        step: stop

    - name: Move the old data aside and the new data in
      boatyard.kube.internal.restore_step:
        step: switch

- name: Restore the files that the components' flags name
  boatyard.kube.internal.restore_step:
    step: files
    passphrase: "{{ __restore_passphrase }}"
    key: "{{ __restore_key }}"
  when: __restore_plan.course != 'complete'

- name: Install the shared secrets
  boatyard.kube.internal.restore_step:
    step: secrets
    passphrase: "{{ __restore_passphrase }}"
    key: "{{ __restore_key }}"
  when: __restore_plan.course != 'complete'
  # On a host without them, the role pki would make new ones.
  any_errors_fatal: true

- name: Put back the encryption keys that the restored data may need
  boatyard.kube.internal.restore_keys:
    passphrase: "{{ __restore_passphrase }}"
    key: "{{ __restore_key }}"
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  run_once: true
  when: __restore_plan.course != 'complete'

- name: Get etcd ready
  when: __restore_starts
  block:
    - name: Read the host again
      boatyard.kube.internal.host_state:

    - name: Issue the certificates
      ansible.builtin.import_role: {name: boatyard.kube.pki, rolespec_validate: false}

    - name: Start the members that were stopped
      boatyard.kube.internal.restore_step:
        step: start

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      restore:
        backup: "{{ __restore_plan.backup }}"
        snapshot: "{{ __restore_plan.snapshot | default('') }}"
        attempt: "{{ __restore_plan.attempt | default('') }}"
        course: "{{ __restore_plan.course }}"
    aggregate: false
  run_once: true
