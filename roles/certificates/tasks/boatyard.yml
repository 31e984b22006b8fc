---
- name: Preflight
  ansible.builtin.import_role: {name: boatyard.kube.preflight, rolespec_validate: false}
  vars:
    __preflight_allow: [kube_version, etcd]

- name: Pki
  ansible.builtin.import_role: {name: boatyard.kube.pki, rolespec_validate: false}
  vars:
    pki_renew_all: "{{ __certificates_renew == 'all' }}"

- name: Restart
  ansible.builtin.import_role: {name: boatyard.kube.pki, tasks_from: restart, rolespec_validate: false}
