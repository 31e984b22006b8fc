---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Apply CoreDNS, your addons and Helm charts, and prune those that have left
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
