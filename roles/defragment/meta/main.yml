---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Compact and defragment etcd, and lift its alarm NOSPACE
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
