# Recorded from the last release by `python -m tests.promises`. Do not edit.
netsteward:
  --version: {switch: true}
netsteward agent:
  --node-name: {}
  --cleanup: {switch: true}
  --state-dir: {}
  --failsafe-ports: {default: '22,6443,2379,2380,10250,10257,10259'}
  --failsafe-sources: {default: '0.0.0.0/0,::/0'}
  --failsafe-egress: {default: none}
  --service-cidrs: {default: none}
  --kubeconfig: {}
  --context: {}
  --metrics-bind-address: {default: ':8080'}
  --health-probe-bind-address: {default: ':8081'}
  --debug-bind-address: {default: '0'}
  --watch-timeout: {default: 30s}
  --log-level: {default: info, choices: debug info warning error}
  --log-format: {default: text, choices: text json}
netsteward check:
  files: {repeats: true}
  --diff: {switch: true}
  --delete: {repeats: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --cluster-domain: {default: cluster.local}
  --cluster-domain-aliases: {default: none}
  --dns-config-map: {default: kube-system/kube-dns}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
netsteward cleanup:
  parts: {repeats: true, choices: dns dnsconfig egress firewall nodelocaldns agent}
  --yes: {switch: true}
  --image: {}
  --image-pull-secret: {repeats: true}
  --namespace: {default: kube-system}
  --timeout: {default: 5m}
  --skip-nodes: {switch: true}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --manager-namespace: {}
  --controllers: {default: '*'}
  --leader-elect-resource-name: {default: netsteward}
netsteward demo:
  --check: {switch: true}
  --kubernetes: {default: '1.34', choices: 1.30 1.31 1.34}
  run_flags: {repeats: true}
netsteward dns: {}
netsteward dns compare:
  --server: {repeats: true, required: true}
  --timeout: {default: 2s}
  --corefile: {repeats: true}
  --names: {repeats: true}
  --ignore-known: {switch: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --manager-namespace: {}
  --cluster-domain: {default: cluster.local}
  --cluster-domain-aliases: {default: none}
  --dns-config-map: {default: kube-system/kube-dns}
  --dns-load-balancer-domains: {default: none}
  --dns-load-balancer-fallthrough: {switch: true}
  --no-dns-load-balancer-fallthrough: {switch: true}
  --dns-node-names: {switch: true}
  --no-dns-node-names: {switch: true}
  --dns-pods: {default: insecure, choices: insecure verified disabled}
  --dns-reverse-cidrs: {default: none}
netsteward dns import:
  corefile: {repeats: true, required: true}
  --strict: {switch: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --dns-config-map: {default: kube-system/kube-dns}
netsteward dns tap:
  --pod: {}
  -n: {}
  --namespace: {}
  --name: {default: .}
  --rcode: {repeats: true, choices: NOERROR FORMERR SERVFAIL NXDOMAIN NOTIMP REFUSED}
  --code: {repeats: true, choices: NOERROR FORMERR SERVFAIL NXDOMAIN NOTIMP REFUSED}
  --replica: {repeats: true}
  --duration: {default: '0'}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --manager-namespace: {}
netsteward dns top:
  --by: {default: pod, choices: pod namespace name}
  --limit: {default: 20}
  --replica: {repeats: true}
  --duration: {default: '0'}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --manager-namespace: {}
netsteward explain: {}
netsteward explain dns:
  name: {required: true}
  type: {}
  -n: {}
  --namespace: {}
  --ndots: {default: 5}
  --pod: {}
  --live: {switch: true}
  --replica: {repeats: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --manager-namespace: {}
  --cluster-domain: {default: cluster.local}
  --cluster-domain-aliases: {default: none}
  --dns-config-map: {default: kube-system/kube-dns}
  --dns-load-balancer-domains: {default: none}
  --dns-load-balancer-fallthrough: {switch: true}
  --no-dns-load-balancer-fallthrough: {switch: true}
  --dns-node-names: {switch: true}
  --no-dns-node-names: {switch: true}
  --dns-pods: {default: insecure, choices: insecure verified disabled}
  --dns-reverse-cidrs: {default: none}
  --dns-ttl: {default: 5}
  --dns-upstreams: {default: /etc/resolv.conf}
  --dns-autopath: {switch: true}
  --no-dns-autopath: {switch: true}
netsteward explain egress:
  egress: {required: true}
  --dial: {switch: true}
  --relay: {repeats: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
netsteward explain packet:
  --node: {required: true}
  --from: {}
  --to: {}
  --port: {}
  --protocol: {default: TCP, choices: ICMP IGMP IPIP TCP UDP GRE ESP AH ICMPv6 OSPF VRRP SCTP}
  --protocol-number: {}
  --direction: {default: Ingress, choices: Ingress Egress}
  --interface: {}
  --source-port: {}
  --icmp-type: {}
  --icmp-code: {}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --failsafe-ports: {default: '22,6443,2379,2380,10250,10257,10259'}
  --failsafe-sources: {default: '0.0.0.0/0,::/0'}
  --failsafe-egress: {default: none}
  --service-cidrs: {default: none}
netsteward firewall: {}
netsteward firewall flows:
  --node: {repeats: true}
  --agent: {repeats: true}
  --firewall: {repeats: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --limit: {}
netsteward firewall suggest:
  --node: {repeats: true}
  --agent: {repeats: true}
  --firewall: {repeats: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
netsteward forward:
  --configmap-name: {required: true}
  --configmap-namespace: {required: true}
  --bind-address: {}
  --deny-destinations: {repeats: true}
  --max-connections: {default: 16384}
  --max-udp-sessions: {default: 16384}
  --connect-timeout: {default: 10s}
  --udp-idle-timeout: {default: 60s}
  --drain-timeout: {default: 25s}
  --kubeconfig: {}
  --context: {}
  --metrics-bind-address: {default: ':8080'}
  --health-probe-bind-address: {default: ':8081'}
  --debug-bind-address: {default: '0'}
  --watch-timeout: {default: 30s}
  --log-level: {default: info, choices: debug info warning error}
  --log-format: {default: text, choices: text json}
netsteward manifests:
  --controllers: {default: '*'}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --crds: {switch: true}
  --image: {}
  --namespace: {default: netsteward-system}
  --agent: {switch: true}
  --agent-arg: {repeats: true}
  --kube-dns: {switch: true}
  --from-cluster: {switch: true}
  run_flags: {repeats: true}
netsteward run:
  --controllers: {default: '*'}
  --leader-elect: {switch: true, default: true}
  --no-leader-elect: {switch: true, default: true}
  --leader-elect-lease-duration: {default: 15s}
  --leader-elect-renew-deadline: {default: 10s}
  --leader-elect-retry-period: {default: 2s}
  --leader-elect-resource-name: {default: netsteward}
  --leader-elect-resource-namespace: {}
  --dns-bind-address: {default: ':1053'}
  --cluster-domain: {default: cluster.local}
  --cluster-domain-aliases: {default: none}
  --dns-node-names: {switch: true}
  --no-dns-node-names: {switch: true}
  --dns-load-balancer-domains: {default: none}
  --dns-load-balancer-fallthrough: {switch: true}
  --no-dns-load-balancer-fallthrough: {switch: true}
  --dns-ttl: {default: 5}
  --dns-reverse-cidrs: {default: none}
  --dns-pods: {default: insecure, choices: insecure verified disabled}
  --dns-autopath: {switch: true}
  --no-dns-autopath: {switch: true}
  --dns-upstreams: {default: /etc/resolv.conf}
  --dns-upstream-transport: {default: UDP, choices: UDP TCP TLS}
  --dns-upstream-tls-server-name: {}
  --dns-upstream-order: {default: Sequential, choices: Sequential Random RoundRobin}
  --dns-cache-size: {default: 8}
  --dns-cache-max-ttl: {default: 30}
  --dns-cache-max-denial-ttl: {}
  --dns-cache-min-ttl: {}
  --dns-cache-prefetch: {switch: true}
  --no-dns-cache-prefetch: {switch: true}
  --dns-udp-size: {default: 4096}
  --dns-log-queries: {switch: true}
  --no-dns-log-queries: {switch: true}
  --dns-log: {default: none}
  --dns-identify: {switch: true}
  --no-dns-identify: {switch: true}
  --dns-lameduck: {default: 5s}
  --dns-config-map: {default: kube-system/kube-dns}
  --egress-port-range: {default: 10000-19999}
  --egress-takeover-after: {default: 15s}
  --nodelocaldns-namespace: {default: kube-system}
  --kubeconfig: {}
  --context: {}
  --metrics-bind-address: {default: ':8080'}
  --health-probe-bind-address: {default: ':8081'}
  --debug-bind-address: {default: '0'}
  --watch-timeout: {default: 30s}
  --log-level: {default: info, choices: debug info warning error}
  --log-format: {default: text, choices: text json}
netsteward status:
  --all: {switch: true}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --manager-namespace: {}
  --controllers: {default: '*'}
  --cluster-domain: {default: cluster.local}
  --dns-config-map: {default: kube-system/kube-dns}
  --leader-elect: {switch: true, default: true}
  --no-leader-elect: {switch: true, default: true}
  --leader-elect-resource-name: {default: netsteward}
netsteward takeover:
  --direct: {switch: true}
  --names: {repeats: true}
  --accept-differences: {switch: true}
  --timeout: {default: 5s}
  -o: {default: text, choices: text json}
  --output: {default: text, choices: text json}
  --kubeconfig: {}
  --context: {}
  --request-timeout: {default: 10s}
  --manager-namespace: {}
