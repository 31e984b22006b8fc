---
# Every host's files and flags are checked before any host's service is touched.
- name: Fetch and check the binaries
  boatyard.kube.artifacts:
    plan: downloads
  any_errors_fatal: true

- name: Prepare the operating system
  boatyard.kube.host_setup:
    plan: host
