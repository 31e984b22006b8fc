---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the scenario's tests
      ansible.builtin.command:
        cmd: tools/env pytest -v -x --durations=5 --tb=short --color=no {{ lookup('ansible.builtin.env', 'LAB_TESTS') }}
        chdir: "{{ playbook_dir }}/../../.."
      environment:
        # The tests run playbooks with Ansible's default settings, not molecule's, and read their output.
        ANSIBLE_CONFIG: ""
        ANSIBLE_FORCE_COLOR: "0"
      changed_when: false
      failed_when: false
      register: tests

    - name: Keep their output, which molecule folds
      ansible.builtin.copy:
        content: "{{ tests.stdout }}"
        dest: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}.log"
        mode: "0600"

    - name: Report
      ansible.builtin.assert:
        that: tests.rc == 0
        success_msg: "{{ tests.stdout_lines }}"
        fail_msg: "{{ tests.stdout_lines + tests.stderr_lines }}"
