---
defragment_force: false
