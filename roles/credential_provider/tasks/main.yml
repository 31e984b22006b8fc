---
- name: Set up the credential providers
  boatyard.kube.credential_provider:
    providers: "{{ credential_provider_providers if credential_provider_providers is defined else omit }}"
    state: "{{ credential_provider_state }}"
    kubelet_version: "{{ credential_provider_kubelet_version }}"
    bin_dir: "{{ credential_provider_bin_dir }}"
    config_path: "{{ credential_provider_config_path }}"
    probe: "{{ credential_provider_probe or omit }}"
  # An empty answer of a survey asks for nothing.
  when: credential_provider_providers | default(none) != '' or credential_provider_state | lower == 'absent'
  register: credential_provider_result

- name: Show the probes
  ansible.builtin.debug:
    var: credential_provider_result.probes
  when: credential_provider_result.probes | default([]) | length > 0
