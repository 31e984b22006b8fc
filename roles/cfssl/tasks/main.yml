---
- name: Fetch and check cfssl
  boatyard.kube.internal.artifacts:
    plan: cfssl_downloads

- name: Keep the CAs and the serving certificate
  boatyard.kube.internal.cfssl_keys:
    plan: cfssl_keys

- name: Run cfssl
  boatyard.kube.internal.component:
    plan: cfssl
