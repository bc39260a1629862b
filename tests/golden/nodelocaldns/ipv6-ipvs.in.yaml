apiVersion: addons.x-k8s.io/v1alpha1
kind: NodeLocalDNS
metadata:
  name: default
  namespace: kube-system
spec:
  dnsIP: fd00::a
  kubeProxyMode: ipvs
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
  clusterIP: fd00:10:96::a
  clusterIPs:
  - fd00:10:96::a
  ipFamilies:
  - IPv6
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
  clusterIP: fd00:10:96::77
  clusterIPs:
  - fd00:10:96::77
  ipFamilies:
  - IPv6
---
apiVersion: v1
kind: Service
metadata:
  name: netsteward-dns
  namespace: kube-system
  labels:
    app.kubernetes.io/name: netsteward
