---
# A Service of two replicas that is made to outlast drains, and on each worker a client that no drain moves.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 8
      containers:
        - name: web
          image: lab/web:1
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 1
            timeoutSeconds: 5
          lifecycle:
            # It serves until every kube-proxy has heard that it is going.
            preStop:
              sleep: {seconds: 4}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: web}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: poller
  labels: {app: poller}
spec:
  selector:
    matchLabels: {app: poller}
  template:
    metadata:
      labels: {app: poller}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: poller
          image: busybox:1.37
          # Each request looks the name up anew and is never tried again.
          command:
            - sh
            - -c
            - >-
              while sleep 0.2; do
              wget -q -T 10 -O - http://web.default.svc.cluster.local. 2>&1 || echo "failed at $(date +%T)";
              done >>/tmp/answers
