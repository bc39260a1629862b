# Generated for the chart by `make generate`. Do not edit.
controllers:
- dns
- dnsconfig
- egress
- firewall
- nodelocaldns
run:
  controllers:
    default: '*'
    switch: false
  dns-bind-address:
    default: :1053
    switch: false
  cluster-domain:
    default: cluster.local
    switch: false
  cluster-domain-aliases:
    default: none
    switch: false
  dns-cluster-fallthrough:
    default: none
    switch: false
  dns-multicluster:
    default: 'false'
    switch: true
  dns-endpoint-pod-names:
    default: 'false'
    switch: true
  dns-ignore-empty-services:
    default: 'false'
    switch: true
  dns-node-names:
    default: 'false'
    switch: true
  dns-load-balancer-domains:
    default: none
    switch: false
  dns-load-balancer-fallthrough:
    default: 'false'
    switch: true
  dns-load-balancer-headless:
    default: 'false'
    switch: true
  dns-ttl:
    default: '5'
    switch: false
  dns-reverse-cidrs:
    default: none
    switch: false
  dns-pods:
    default: insecure
    switch: false
  dns-autopath:
    default: 'false'
    switch: true
  dns-upstreams:
    default: /etc/resolv.conf
    switch: false
  dns-upstream-transport:
    default: UDP
    switch: false
  dns-upstream-tls-server-name:
    default: ''
    switch: false
  dns-upstream-order:
    default: Sequential
    switch: false
  dns-cache-size:
    default: '8'
    switch: false
  dns-cache-max-ttl:
    default: '30'
    switch: false
  dns-cache-max-denial-ttl:
    default: ''
    switch: false
  dns-cache-min-ttl:
    default: '0'
    switch: false
  dns-cache-prefetch:
    default: 'false'
    switch: true
  dns-udp-size:
    default: '4096'
    switch: false
  dns-log-queries:
    default: 'false'
    switch: true
  dns-log:
    default: none
    switch: false
  dns-identify:
    default: 'false'
    switch: true
  dns-lameduck:
    default: 5s
    switch: false
  dns-config-map:
    default: kube-system/kube-dns
    switch: false
  egress-port-range:
    default: 10000-19999
    switch: false
  egress-takeover-after:
    default: 15s
    switch: false
  nodelocaldns-namespace:
    default: kube-system
    switch: false
  leader-elect:
    default: 'true'
    switch: true
  leader-elect-lease-duration:
    default: 15s
    switch: false
  leader-elect-renew-deadline:
    default: 10s
    switch: false
  leader-elect-retry-period:
    default: 2s
    switch: false
  leader-elect-resource-name:
    default: netsteward
    switch: false
  leader-elect-resource-namespace:
    default: ''
    switch: false
  metrics-bind-address:
    default: :8080
    switch: false
  health-probe-bind-address:
    default: :8081
    switch: false
  debug-bind-address:
    default: '0'
    switch: false
  watch-timeout:
    default: 30s
    switch: false
  log-level:
    default: info
    switch: false
  log-format:
    default: text
    switch: false
  kubeconfig:
    default: ''
    switch: false
  context:
    default: ''
    switch: false
agent:
  node-name:
    default: ''
    switch: false
  cleanup:
    default: 'false'
    switch: true
  state-dir:
    default: ''
    switch: false
  trusted-resolvers:
    default: default
    switch: false
  manager-namespace:
    default: netsteward-system
    switch: false
  name-grace-period:
    default: 5m
    switch: false
  cluster-domain:
    default: cluster.local
    switch: false
  failsafe-ports:
    default: 22,6443,2379,2380,10250,10257,10259
    switch: false
  failsafe-sources:
    default: 0.0.0.0/0,::/0
    switch: false
  failsafe-egress:
    default: none
    switch: false
  service-cidrs:
    default: none
    switch: false
  metrics-bind-address:
    default: :8080
    switch: false
  health-probe-bind-address:
    default: :8081
    switch: false
  debug-bind-address:
    default: '0'
    switch: false
  watch-timeout:
    default: 30s
    switch: false
  log-level:
    default: info
    switch: false
  log-format:
    default: text
    switch: false
  kubeconfig:
    default: ''
    switch: false
  context:
    default: ''
    switch: false
fixedForAgent:
- cleanup
- kubeconfig
- context
- node-name
- state-dir
- metrics-bind-address
- health-probe-bind-address
oldest:
  run: '1.30'
  agent: '1.31'
  forward: '1.30'
