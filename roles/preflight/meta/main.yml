---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Check every host and variable before anything changes
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
