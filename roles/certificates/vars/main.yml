---
__certificates_renew: "{{ certificates_renew | default('', true) | trim | lower or 'due' }}"
