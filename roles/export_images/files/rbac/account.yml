---
# The identity that cluster.yml and namespace.yml give rights to.
apiVersion: v1
kind: Namespace
metadata:
  name: image-export
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: image-export
  namespace: image-export
automountServiceAccountToken: false
