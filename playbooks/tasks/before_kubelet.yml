---
- name: Run containerd
  boatyard.kube.internal.steps:
    plan: [balancer, containerd]

- name: Load the downloaded images
  ansible.builtin.include_role: {name: boatyard.kube.download, tasks_from: load}
  when: kube_artifact_dir | default('') is truthy

- name: Preload images
  ansible.builtin.include_role: {name: boatyard.kube.preload_images}
  when: preload_images_base_path is defined

- name: Credential providers
  ansible.builtin.include_role: {name: boatyard.kube.credential_provider}
  when: credential_provider_providers is defined
