---
- name: Read the etcd member
  boatyard.kube.internal.etcd_defragment:
    stage: read

- name: Free etcd's space
  any_errors_fatal: true
  block:
    - name: Check the hosts
      boatyard.kube.internal.etcd_defragment:
        stage: check
      run_once: true
      register: __defragment_check

    - name: Check the quorum, and compact the history
      boatyard.kube.internal.etcd_defragment:
        stage: compact
      delegate_to: "{{ __defragment_check.primary }}"
      run_once: true

    - name: Defragment the followers, one at a time
      boatyard.kube.internal.etcd_defragment:
        stage: follower

    - name: Defragment the leader
      boatyard.kube.internal.etcd_defragment:
        stage: leader

    - name: Lift the alarm NOSPACE, and try a write
      boatyard.kube.internal.etcd_defragment:
        stage: finish
      delegate_to: "{{ __defragment_check.primary }}"
      run_once: true
      register: __defragment

- name: Report
  run_once: true
  block:
    - name: Show the sizes
      ansible.builtin.debug:
        msg: "{{ __defragment.lines }}"

    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          defragment: "{{ __defragment.summary }}"
        aggregate: false

    - name: Fail if etcd is still full
      ansible.builtin.fail:
        msg: "{{ __defragment.why_full }}"
      when: __defragment.summary.full
