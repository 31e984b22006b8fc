---
- name: Check certificates_renew
  ansible.builtin.fail:
    msg: "certificates_renew: '{{ certificates_renew }}' is not one of due, all, none"
  when: __certificates_renew not in ['due', 'all', 'none']

- name: Install python3-cryptography where kubeadm left it out
  boatyard.kube.kubeadm_prepare:
  when: __certificates_renew != 'none'

- name: Read the certificates
  boatyard.kube.pki_info:
  register: __certificates_before

- name: Renew, and report even if that fails
  block:
    - name: Renew the certificates
      ansible.builtin.include_tasks: "{{ __certificates_before.builder }}.yml"
      when:
        - __certificates_renew != 'none'
        - __certificates_before.builder != 'nobody'

  always:
    - name: Read them again
      boatyard.kube.pki_info:
      register: __certificates_after

    - name: Make the table
      boatyard.kube.pki_report:
        found: "{{ __certificates_after }}"
        reasons: "{{ __certificates_kubeadm.reasons | default(__pki_due.reasons) | default({}) }}"
      register: __certificates_report

    - name: Sum up
      boatyard.kube.internal.pki_summary:
        renews: "{{ __certificates_renew != 'none' }}"
      run_once: true
      register: __certificates_summary

    - name: Show the summary
      ansible.builtin.debug:
        msg: "{{ __certificates_summary.lines }}"
      run_once: true

    - name: Show the days left
      ansible.builtin.debug:
        msg: "{{ __certificates_report.lines }}"

    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          certificates: "{{ {inventory_hostname: __certificates_report.summary} }}"
