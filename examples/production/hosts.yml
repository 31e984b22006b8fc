---
# Three control planes survive the loss of one. They must share a link, since they share an address.
kube_control_plane:
  hosts:
    cp1.example.org:
    cp2.example.org:
    cp3.example.org:

kube_node:
  hosts:
    node1.example.org:
    node2.example.org:
