---
- name: Kubelet authentication
  ansible.builtin.include_role: {name: boatyard.kube.kubelet_auth}
