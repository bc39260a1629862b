# Generated for the chart by `make generate`. Do not edit.
items:
- role: netsteward-dns
  namespace: ''
  group: ''
  resource: events
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - create
- role: netsteward-dns
  namespace: ''
  group: ''
  resource: namespaces
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: ''
  resource: nodes
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: ''
  resource: pods
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: ''
  resource: services
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: discovery.k8s.io
  resource: endpointslices
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: gateway.networking.k8s.io
  resource: gateways
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: gateway.networking.k8s.io
  resource: grpcroutes
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: gateway.networking.k8s.io
  resource: httproutes
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: gateway.networking.k8s.io
  resource: listenersets
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: gateway.networking.k8s.io
  resource: tlsroutes
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: multicluster.x-k8s.io
  resource: serviceimports
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: netbird.io
  resource: networkegresses
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: netsteward.dev
  resource: clusterdnspolicies
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: netsteward.dev
  resource: clusterdnspolicies/status
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - update
- role: netsteward-dns
  namespace: ''
  group: netsteward.dev
  resource: dnspolicies
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: ''
  group: netsteward.dev
  resource: dnspolicies/status
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - update
- role: netsteward-dns
  namespace: ''
  group: networking.k8s.io
  resource: ingresses
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: <leader-elect-resource-namespace>
  group: ''
  resource: configmaps
  names:
  - <leader-elect-resource-name>-claims
  when:
  - controller:dns: 'true'
  verbs:
  - create
  - list
  - patch
  - watch
- role: netsteward-dns
  namespace: <leader-elect-resource-namespace>
  group: ''
  resource: pods
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: <leader-elect-resource-namespace>
  group: coordination.k8s.io
  resource: leases
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - create
- role: netsteward-dns
  namespace: <leader-elect-resource-namespace>
  group: coordination.k8s.io
  resource: leases
  names:
  - <leader-elect-resource-name>-replicas
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - patch
  - watch
- role: netsteward-dns
  namespace: <nodelocaldns-namespace>
  group: ''
  resource: configmaps
  names:
  - node-local-dns
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: <nodelocaldns-namespace>
  group: apps
  resource: daemonsets
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dns
  namespace: default
  group: ''
  resource: events
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - create
- role: netsteward-dns
  namespace: kube-system
  group: ''
  resource: pods
  names: []
  when:
  - controller:dns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dnsconfig
  namespace: <dns-config-map:dir>
  group: ''
  resource: configmaps
  names:
  - <dns-config-map:base>
  when:
  - controller:dns: 'true'
  - controller:dnsconfig: 'true'
  verbs:
  - list
  - watch
- role: netsteward-dnsconfig
  namespace: <dns-config-map:dir>
  group: ''
  resource: events
  names: []
  when:
  - controller:dns: 'true'
  - controller:dnsconfig: 'true'
  verbs:
  - create
- role: netsteward-dnsconfig
  namespace: <leader-elect-resource-namespace>
  group: ''
  resource: configmaps
  names:
  - <leader-elect-resource-name>-dnsconfig
  when:
  - controller:dns: 'true'
  - controller:dnsconfig: 'true'
  verbs:
  - create
  - list
  - patch
  - update
  - watch
- role: netsteward-dnsconfig
  namespace: <leader-elect-resource-namespace>
  group: coordination.k8s.io
  resource: leases
  names: []
  when:
  - controller:dns: 'false'
    controller:dnsconfig: 'true'
  verbs:
  - create
- role: netsteward-dnsconfig
  namespace: <leader-elect-resource-namespace>
  group: coordination.k8s.io
  resource: leases
  names:
  - <leader-elect-resource-name>-replicas
  when:
  - controller:dns: 'false'
    controller:dnsconfig: 'true'
  verbs:
  - patch
- role: netsteward-egress
  namespace: ''
  group: ''
  resource: configmaps
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-egress
  namespace: ''
  group: ''
  resource: events
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - create
- role: netsteward-egress
  namespace: ''
  group: ''
  resource: services
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-egress
  namespace: ''
  group: ''
  resource: services/finalizers
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - update
- role: netsteward-egress
  namespace: ''
  group: discovery.k8s.io
  resource: endpointslices
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-egress
  namespace: ''
  group: netbird.io
  resource: networkegresses
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - list
  - watch
- role: netsteward-egress
  namespace: ''
  group: netbird.io
  resource: networkegresses/finalizers
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - update
- role: netsteward-egress
  namespace: ''
  group: netbird.io
  resource: networkegresses/status
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - update
- role: netsteward-egress
  namespace: ''
  group: networking.k8s.io
  resource: networkpolicies
  names: []
  when:
  - controller:egress: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-election
  namespace: <leader-elect-resource-namespace>
  group: coordination.k8s.io
  resource: leases
  names: []
  when:
  - leader-elect: 'true'
  verbs:
  - create
- role: netsteward-election
  namespace: <leader-elect-resource-namespace>
  group: coordination.k8s.io
  resource: leases
  names:
  - <leader-elect-resource-name>
  when:
  - leader-elect: 'true'
  verbs:
  - get
  - list
  - update
  - watch
- role: netsteward-firewall
  namespace: ''
  group: ''
  resource: namespaces
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - list
  - watch
- role: netsteward-firewall
  namespace: ''
  group: ''
  resource: nodes
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - list
  - watch
- role: netsteward-firewall
  namespace: ''
  group: ''
  resource: pods
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - list
  - watch
- role: netsteward-firewall
  namespace: ''
  group: netsteward.dev
  resource: addresssets
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - list
  - patch
  - watch
- role: netsteward-firewall
  namespace: ''
  group: netsteward.dev
  resource: addresssets
  names:
  - netsteward-cluster
  when:
  - controller:firewall: 'true'
  verbs:
  - create
  - delete
  - patch
- role: netsteward-firewall
  namespace: ''
  group: netsteward.dev
  resource: addresssets/status
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - update
- role: netsteward-firewall
  namespace: ''
  group: netsteward.dev
  resource: clusterfirewalls
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - list
  - patch
  - watch
- role: netsteward-firewall
  namespace: ''
  group: netsteward.dev
  resource: clusterfirewalls/finalizers
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - update
- role: netsteward-firewall
  namespace: ''
  group: netsteward.dev
  resource: clusterfirewalls/status
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - update
- role: netsteward-firewall
  namespace: ''
  group: netsteward.dev
  resource: nodefirewalls
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-firewall
  namespace: <leader-elect-resource-namespace>
  group: apps
  resource: controllerrevisions
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-firewall
  namespace: default
  group: ''
  resource: events
  names: []
  when:
  - controller:firewall: 'true'
  verbs:
  - create
- role: netsteward-nodelocaldns
  namespace: ''
  group: ''
  resource: events
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - create
- role: netsteward-nodelocaldns
  namespace: ''
  group: ''
  resource: namespaces
  names:
  - <nodelocaldns-namespace>
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: ''
  group: ''
  resource: services
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: ''
  group: addons.x-k8s.io
  resource: nodelocaldns
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - patch
  - watch
- role: netsteward-nodelocaldns
  namespace: ''
  group: addons.x-k8s.io
  resource: nodelocaldns/finalizers
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - update
- role: netsteward-nodelocaldns
  namespace: ''
  group: addons.x-k8s.io
  resource: nodelocaldns/status
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - update
- role: netsteward-nodelocaldns
  namespace: ''
  group: netsteward.dev
  resource: clusterdnspolicies
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: ''
  group: netsteward.dev
  resource: clusterfirewalls
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: ''
  group: netsteward.dev
  resource: dnspolicies
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: <dns-config-map:dir>
  group: ''
  resource: configmaps
  names:
  - <dns-config-map:base>
  when:
  - controller:dnsconfig: 'true'
    controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: <nodelocaldns-namespace>
  group: ''
  resource: configmaps
  names:
  - kube-dns
  when:
  - controller:dnsconfig: 'false'
    controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: <nodelocaldns-namespace>
  group: ''
  resource: configmaps
  names:
  - node-local-dns
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-nodelocaldns
  namespace: <nodelocaldns-namespace>
  group: ''
  resource: serviceaccounts
  names:
  - node-local-dns
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-nodelocaldns
  namespace: <nodelocaldns-namespace>
  group: ''
  resource: services
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: <nodelocaldns-namespace>
  group: ''
  resource: services
  names:
  - node-local-dns
  - kube-dns-upstream
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - create
  - delete
  - get
  - patch
- role: netsteward-nodelocaldns
  namespace: <nodelocaldns-namespace>
  group: apps
  resource: daemonsets
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: <nodelocaldns-namespace>
  group: apps
  resource: daemonsets
  names:
  - node-local-dns
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- role: netsteward-nodelocaldns
  namespace: kube-system
  group: ''
  resource: configmaps
  names:
  - coredns
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: kube-system
  group: ''
  resource: configmaps
  names:
  - kube-proxy
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: kube-system
  group: ''
  resource: configmaps
  names:
  - kube-proxy-config
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: kube-system
  group: ''
  resource: configmaps
  names:
  - kubelet-config
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: kube-system
  group: ''
  resource: pods
  names: []
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
- role: netsteward-nodelocaldns
  namespace: kube-system
  group: ''
  resource: services
  names:
  - kube-dns
  when:
  - controller:nodelocaldns: 'true'
  verbs:
  - list
  - watch
