---
- name: Install machine-controller's plugins
  boatyard.kube.userdata_plugins:
    dest: "{{ userdata_plugins_dir }}"
    owner: "{{ userdata_plugins_owner }}"
    groups: "{{ userdata_plugins_groups }}"
