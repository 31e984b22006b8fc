---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Replace the key that encrypts the Secrets of a running cluster
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
