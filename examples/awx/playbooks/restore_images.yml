---
- name: Restore images
  ansible.builtin.import_playbook: boatyard.kube.restore_images
