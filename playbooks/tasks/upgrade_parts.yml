---
# Only a task with a part's tag can tell whether the part will run, since an importing playbook may add tags.
- name: Choose the control plane
  ansible.builtin.assert: &checked
    that: "'always' not in ansible_skip_tags"
    fail_msg: An upgrade needs its checks, so run it without --skip-tags always.
    quiet: true
  register: __upgrade_control_plane
  run_once: true
  tags: control_plane

- name: Choose the nodes
  ansible.builtin.assert: *checked
  register: __upgrade_nodes
  run_once: true
  tags: nodes

- name: Stop if the tags choose neither
  ansible.builtin.meta: end_play
  when: __upgrade_control_plane is undefined and __upgrade_nodes is undefined
  tags: always
