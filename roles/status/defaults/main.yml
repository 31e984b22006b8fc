---
status_strict: false
status_certificate_days: 30
