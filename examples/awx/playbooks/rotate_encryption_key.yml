---
- name: Rotate the encryption key
  ansible.builtin.import_playbook: boatyard.kube.rotate_encryption_key
