---
- name: Export images
  ansible.builtin.import_playbook: boatyard.kube.export_images
