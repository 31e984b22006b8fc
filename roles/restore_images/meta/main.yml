---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Restore backed-up container images to a registry or to nodes
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
