---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Keep the CAs and issue each host's certificates
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
