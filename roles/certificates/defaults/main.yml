---
certificates_renew: due
