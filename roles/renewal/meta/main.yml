---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Let the components' certificates renew themselves
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
