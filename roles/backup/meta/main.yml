---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Save a cluster's state, secrets and images
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
