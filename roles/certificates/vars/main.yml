---
__certificates_renew: "{{ ('' if certificates_renew is none else certificates_renew) | trim | lower or 'due' }}"
