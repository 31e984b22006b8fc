---
# A play on localhost is skipped when --limit leaves it out. Any host will do, because all work is delegated.
- name: Continue with one host
  ansible.builtin.meta: end_host
  when: inventory_hostname != ansible_play_hosts_all[0]

- name: Take the variables of localhost, so that a limit changes no setting # noqa: var-naming[no-jinja]
  ansible.builtin.set_fact:
    "{{ item }}": "{{ hostvars.localhost[item] }}"
  loop: "{{ query('boatyard.kube.controller_variables', *__localhost_roles) }}"
  # Their values may be the store's keys.
  no_log: "{{ item is defined }}"
