---
- name: Enter the phase {{ __rotate_encryption_key_phase }}
  boatyard.kube.internal.key_rotation:
    step: "{{ __rotate_encryption_key_phase }}"
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
  run_once: true
  register: __rotate_encryption_key

# A run that finds a later phase begins there.
- name: Apply the phase on every control plane
  when:
    - __rotate_encryption_key.phase == __rotate_encryption_key_phase
    - __rotate_encryption_key_serves
  block:
    - name: Share the keys
      ansible.builtin.import_role: {name: boatyard.kube.pki, tasks_from: share, rolespec_validate: false}
      when: inventory_hostname != ansible_facts.boatyard_lead

    - name: Bring the API servers to the keys
      when: __rotate_encryption_key_phase != 'done'
      block:
        - name: Restart the API server
          boatyard.kube.internal.component_refresh:
            plan: refresh
            names: [kube-apiserver]

        - name: Wait until the API answers on the virtual address
          boatyard.kube.internal.virtual_address:
            plan: deployed_virtual_address

        - name: See that it runs on them, and reads every Secret
          boatyard.kube.internal.key_rotation:
            step: look
