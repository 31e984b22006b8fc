---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Make a kubelet authenticate and authorize its clients
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
