apiVersion: addons.x-k8s.io/v1alpha1
kind: NodeLocalDNS
metadata:
  name: default
  namespace: kube-system
spec:
  forwardAll: true
---
apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
spec:
  selector:
    app: dns
  ports:
  - name: udp
    port: 53
    protocol: UDP
    targetPort: 1053
  - name: tcp
    port: 53
    protocol: TCP
    targetPort: 1053
  clusterIP: '10.96.0.10'
  clusterIPs:
  - '10.96.0.10'
  ipFamilies:
  - IPv4
---
apiVersion: v1
kind: Service
metadata:
  name: kube-dns-upstream
  namespace: kube-system
spec:
  selector:
    app: dns
  ports:
  - name: udp
    port: 53
    protocol: UDP
    targetPort: 1053
  - name: tcp
    port: 53
    protocol: TCP
    targetPort: 1053
  clusterIP: '10.96.7.7'
  clusterIPs:
  - '10.96.7.7'
  ipFamilies:
  - IPv4
---
apiVersion: v1
kind: Service
metadata:
  name: netsteward-dns
  namespace: kube-system
  labels:
    app.kubernetes.io/name: netsteward
