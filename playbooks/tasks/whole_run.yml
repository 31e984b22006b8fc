---
# A playbook that imports bootstrap.yml gets its tags, but must not stop halfway because of them.
- name: Check that no tag leaves out a part
  ansible.builtin.assert:
    that:
      - ansible_skip_tags | intersect(__tags_of_bootstrap + ['tagged']) | length == 0
      - "'untagged' not in ansible_run_tags or ansible_run_tags | intersect(['all', 'tagged']) | length > 0"
    fail_msg: No part of this playbook is safe alone, so run it without --tags and --skip-tags.
    quiet: true
  vars:
    __tags_of_bootstrap: [always, control_plane, nodes, addons, kubeconfig]
  run_once: true
  any_errors_fatal: true
