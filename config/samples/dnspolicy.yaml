# For the pods of this namespace. The first rule is for every client once an admin has run:
#   kubectl annotate namespace default netsteward.dev/dns-domains=shop.example.com
apiVersion: netsteward.dev/v1alpha1
kind: DNSPolicy
metadata:
  name: own
  namespace: default
spec:
  rules:
    - name: apps
      match: {names: ["*.shop.example.com"]}
      rewrite: {to: "{1}.default.svc.cluster.local"}
    - name: no-tracking
      match: {domains: [telemetry.example]}
      answer: {rcode: NXDOMAIN}
