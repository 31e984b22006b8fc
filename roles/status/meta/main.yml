---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Report on a cluster's health and its drift from the inventory
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
