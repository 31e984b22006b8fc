---
# Written by `make generate`.
galaxy_info:
  author: The boatyard.kube maintainers
  description: Mint a token, and write userdata for machines that join by themselves
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
