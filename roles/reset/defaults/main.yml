---
reset_confirm: false
