---
- name: Run the tenants' exports
  ansible.builtin.import_playbook: boatyard.kube.reconcile_exports
