---
- name: Fetch and check cfssl
  boatyard.kube.artifacts:
    plan: cfssl_downloads

- name: Keep the CAs and the serving certificate
  boatyard.kube.cfssl_keys:
    plan: cfssl_keys

- name: Run cfssl
  boatyard.kube.component:
    plan: cfssl
