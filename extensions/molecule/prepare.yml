---
- name: Prepare the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot empty hosts
      ansible.builtin.command:
        cmd: tests/lab/lab fresh {{ lookup('ansible.builtin.env', 'LAB_HOSTS') }}
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
