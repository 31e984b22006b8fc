---
- name: Run the cluster's ClusterImageExport objects
  # A limit would leave out localhost, and so skip the pass. Any host will do, as all work is delegated.
  hosts: "{{ 'localhost:all' if ansible_limit is defined else 'localhost' }}"
  run_once: true # noqa: run-once[task]
  gather_facts: false
  roles:
    - role: boatyard.kube.reconcile_exports
      reconcile_exports_control_plane: "{{ groups.kube_control_plane | default([]) }}"
