---
__certificates_renew: "{{ certificates_renew | default('', true) | trim | lower or 'due' }}"
# A list, or a survey's text of names.
__certificates_signers: >-
  {{ kube_control_plane_hosts | regex_findall('[A-Za-z0-9_.:-]+') if kube_control_plane_hosts | default([]) is string
     else kube_control_plane_hosts | default(groups.kube_control_plane) | default([], true) }}
