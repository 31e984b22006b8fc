---
# Any control plane will do, also one outside the limit. If none signs, the next task says so.
- name: Sign the kubelet's expired certificate again
  boatyard.kube.kubeadm_sign:
    certificates: "{{ __certificates_before.expired_kubelet }}"
  loop: "{{ query('boatyard.kube.members', 'control_plane') }}"
  loop_control:
    break_when: __certificates_signed.signed is defined
  delegate_to: "{{ item }}"
  when: __certificates_before.expired_kubelet | length > 0
  ignore_unreachable: true
  ignore_errors: true
  register: __certificates_signed

# All hosts are renewed before the first restart: with expired peers, no etcd member could become healthy.
- name: Renew, and restart even if some certificates failed
  block:
    - name: Renew kubeadm's certificates
      boatyard.kube.kubeadm_renew:
        renew: "{{ __certificates_renew }}"
        days: "{{ pki_certificate_days | default(omit) }}"
        kubelet: "{{ __certificates_signed.results[-1].signed | default({}) }}"
      register: __certificates_kubeadm

  always:
    - name: Restart the static pods that need it
      boatyard.kube.kubeadm_restart:
        pending: "{{ __certificates_kubeadm.paths | default([]) }}"
      throttle: 1
