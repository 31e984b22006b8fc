---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: List each host's certificates, and renew those that are due
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
