---
- name: Reboot the hosts
  ansible.builtin.import_playbook: boatyard.kube.reboot
