---
- name: Read the admin kubeconfig from the first control-plane host that has it
  ansible.builtin.slurp:
    src: "{{ __export_images_admin_conf_path }}"
  delegate_to: "{{ item }}"
  become: true
  loop: "{{ __export_images_control_plane }}"
  loop_control:
    break_when: __export_images_reads.content is defined
  register: __export_images_reads
  ignore_unreachable: true
  failed_when: false
  no_log: true

- name: Stop without credentials
  ansible.builtin.fail:
    msg: >-
      No control-plane host gave {{ __export_images_admin_conf_path }}; set export_images_kubeconfig instead.
      {{ __export_images_control_plane | zip(__export_images_reads.results | map(attribute='msg', default='failed'))
         | map('join', ': ') | join('; ') }}
  when: __export_images_admin_conf is falsy
