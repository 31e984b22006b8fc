---
- name: Take the host out of service
  when: __reboot.leaves
  block:
    - name: Check that the cluster can spare the host
      boatyard.kube.internal.reboot_host:
        stage: begin

    - name: Drain the node
      boatyard.kube.internal.reboot_node:
        state: drained
      delegate_to: "{{ ansible_facts.boatyard_lead }}"

    - name: Run your tasks before the reboot
      ansible.builtin.include_tasks: "{{ __reboot_file }}"
      loop: "{{ __reboot.before_tasks }}"
      loop_control:
        loop_var: __reboot_file

    - name: Update the packages
      boatyard.kube.internal.reboot_host:
        stage: update
      register: __reboot_update
      when: __reboot.updates

    - name: Prepare the reboot
      boatyard.kube.internal.reboot_host:
        stage: leave
      register: __reboot_leave

    - name: Reboot the host
      ansible.builtin.reboot:
        msg: Reboot by boatyard.kube
        reboot_timeout: "{{ __reboot.timeout }}"
      when: __reboot_leave.reboots

- name: Wait until the host is healthy
  boatyard.kube.internal.reboot_host:
    stage: health

- name: Wait until the node is Ready
  boatyard.kube.internal.reboot_node:
    state: ready
  delegate_to: "{{ ansible_facts.boatyard_lead }}"

- name: Run your tasks after the reboot
  ansible.builtin.include_tasks: "{{ __reboot_file }}"
  loop: "{{ __reboot.after_tasks }}"
  loop_control:
    loop_var: __reboot_file

- name: Note that the host may serve again
  boatyard.kube.internal.reboot_host:
    stage: return

- name: Put the node back in service
  boatyard.kube.internal.reboot_node:
    state: serving
  delegate_to: "{{ ansible_facts.boatyard_lead }}"

- name: Check the host once more
  boatyard.kube.internal.reboot_host:
    stage: finish

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      reboot: "{{ {inventory_hostname: __reboot_outcome} }}"
