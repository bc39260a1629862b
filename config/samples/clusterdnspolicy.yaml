apiVersion: netsteward.dev/v1alpha1
kind: ClusterDNSPolicy
metadata:
  name: site
spec:
  mode: Enforce  # Audit counts what the rules would do, and changes no answer
  rules:
    - name: apps
      match: {names: ["*.apps.example.com"]}
      rewrite: {to: ingress.edge.svc.cluster.local}
    - name: printer
      match: {names: [printer.example]}
      answer:
        ttl: 60
        records: [{type: A, value: 192.0.2.7}]
    - name: corp
      match: {domains: [corp.example]}
      forward:
        servers: [192.0.2.53]
        transport: TLS
        tls: {serverName: dns.corp.example}
