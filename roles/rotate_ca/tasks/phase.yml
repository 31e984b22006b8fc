---
- name: Enter the phase {{ __rotate_ca_phase }}
  boatyard.kube.internal.pki_rotation:
    plan: rotation
    phase: "{{ __rotate_ca_phase }}"
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  run_once: true
  register: __rotate_ca

# A run that finds a later phase begins there.
- name: Apply the phase on every host
  when: __rotate_ca.phase == __rotate_ca_phase != 'done'
  block:
    - name: Spread the CAs and reissue what is due
      ansible.builtin.import_role: {name: boatyard.kube.pki, rolespec_validate: false}
      vars:
        __pki_receives: "{{ __rotate_ca_follows }}"

    - name: Restart what cannot reload them
      ansible.builtin.import_role: {name: boatyard.kube.pki, tasks_from: restart, rolespec_validate: false}

    - name: Let the kubelets follow their client CA
      ansible.builtin.include_role: {name: boatyard.kube.kubelet_auth}
      when:
        - kubelet_auth_enabled | default('') != ''
        - __preflight_host_state.runs is contains 'node'

    - name: Wait until the pods have new tokens
      boatyard.kube.internal.pod_tokens:
        plan: pod_tokens
        retiring: "{{ __rotate_ca.retiring_key_ids }}"
      when: __rotate_ca_phase == 'reissue'

- name: Let the other control planes delete the old keys
  ansible.builtin.import_role: {name: boatyard.kube.pki, tasks_from: share, rolespec_validate: false}
  when:
    - __rotate_ca.phase == __rotate_ca_phase == 'done'
    - __rotate_ca_follows
