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
    - name: ours
      match: {domains: [example.com]}
      discover: {kinds: [Ingress, HTTPRoute]}
    - name: printer
      match: {names: [printer.example]}
      answer:
        ttl: 60
        records: [{type: A, value: 192.0.2.7}]
    - name: ads
      match: {domains: [ads.example], aliases: true}  # also where an upstream's CNAME leads there
      answer: {rcode: NXDOMAIN}
    - name: failover
      match: {names: [db.corp.example]}
      ttl: {max: 5}
    - name: corp
      match: {domains: [corp.example]}
      forward:
        servers: [192.0.2.53, "192.0.2.54#backup.corp.example"]
        transport: TLS
        tls: {serverName: dns.corp.example}
