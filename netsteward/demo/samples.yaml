# What `netsteward demo` puts in its cluster. No kubelet runs, so the endpoints are written by hand.
apiVersion: v1
kind: Node
metadata: {name: edge-1, labels: {role: edge, kubernetes.io/os: linux}}
status: {addresses: [{type: InternalIP, address: 192.0.2.11}]}
---
apiVersion: v1
kind: Node
metadata: {name: worker-1, labels: {kubernetes.io/os: linux}}
status: {addresses: [{type: InternalIP, address: 192.0.2.12}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: default}
---
apiVersion: v1
kind: Pod
metadata: {name: shop, namespace: default}
spec:
  nodeName: worker-1
  containers: [{name: shop, image: none}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  clusterIP: 10.96.0.80
  ports: [{name: http, port: 80}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: default, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [10.244.0.8]}]
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: default}
spec:
  clusterIP: None
  ports: [{name: postgres, port: 5432}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db, namespace: default, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
ports: [{name: postgres, port: 5432}]
endpoints:
  - {hostname: db-0, addresses: [10.244.0.10]}
  - {hostname: db-1, addresses: [10.244.0.11]}
---
apiVersion: netsteward.dev/v1alpha1
kind: ClusterDNSPolicy
metadata: {name: site}
spec:
  rules:
    - name: apps
      match: {names: ["*.apps.example.com"]}
      rewrite: {to: web.default.svc.cluster.local}
    - name: ours
      match: {domains: [example.com]}
      discover: {kinds: [Ingress]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: www, namespace: default}
spec:
  defaultBackend: {service: {name: web, port: {name: http}}}
  rules: [{host: www.example.com}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system}
spec:
  clusterIP: 10.96.0.10
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-dns, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-proxy, namespace: kube-system}
data:
  config.conf: "mode: nftables"
---
apiVersion: v1
kind: Service
metadata:
  name: networkrouter-office-forwarder
  namespace: default
  labels: {netbird.io/forwarder-router-name: office}
spec:
  clusterIP: None
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: networkrouter-office-forwarder
  namespace: default
  labels: {kubernetes.io/service-name: networkrouter-office-forwarder}
addressType: IPv4
endpoints: [{addresses: [10.244.0.20], conditions: {ready: true}}]
---
apiVersion: netbird.io/v1alpha1
kind: NetworkEgress
metadata: {name: billing, namespace: default}
spec:
  networkRouterRef: {name: office, namespace: default}
  target: {fqdn: {hostname: billing.example.com}}
  ports: [{name: https, port: 443}]
---
apiVersion: netsteward.dev/v1alpha1
kind: ClusterFirewall
metadata: {name: ssh}
spec:
  clusterRules:
    - name: office
      nodeSelector: {role: edge}
      action: Allow
      protocol: TCP
      ports: [8022]
      sources: [198.51.100.0/24]
    - {name: rest, action: Deny, protocol: TCP, ports: [8022]}
---
apiVersion: netsteward.dev/v1alpha1
kind: AddressSet
metadata: {name: nodes}
spec: {nodes: {}}
---
apiVersion: netsteward.dev/v1alpha1
kind: ClusterFirewall
metadata: {name: overlay}
spec:
  clusterRules:
    - {name: nodes, action: Allow, protocol: IPIP, sourceSets: [nodes]}
    - {name: rest, action: Deny, protocol: IPIP}
---
apiVersion: addons.x-k8s.io/v1alpha1
kind: NodeLocalDNS
metadata: {name: default, namespace: kube-system}
spec: {}
