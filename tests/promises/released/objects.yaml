# Recorded from the last release by `python -m tests.promises`. Do not edit.
- apiVersion: netsteward.dev/v1alpha1
  kind: ClusterFirewall
  metadata:
    creationTimestamp: '2026-12-31T06:02:08Z'
    finalizers: [netsteward.dev/firewall]
    generation: 2
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:clusterRules:
            k:{"name":"block"}:
              .: {}
              f:action: {}
              f:direction: {}
              f:name: {}
              f:ports: {}
              f:protocol: {}
          f:priority: {}
          f:rollout:
            f:pause: {}
            f:steps: {}
      manager: test
      operation: Apply
      time: '2026-12-31T06:02:12Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Enforced"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Reconciling"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:inventory:
            .: {}
            f:entries: {}
            f:total: {}
          f:nodes:
            .: {}
            f:enforced: {}
            f:matched: {}
          f:observedGeneration: {}
          f:revision: {}
          f:rollout:
            .: {}
            f:nodes: {}
            f:progress: {}
            f:revision: {}
            f:step: {}
          f:usage:
            .: {}
            f:bytesOnNodes: {}
            f:entries: {}
            f:firewalls: {}
            f:nodeFirewalls: {}
            f:rules: {}
            f:rulesOnNodes: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:12Z'
    name: staged
    uid: 1e4c7afa-5d01-4b59-8b68-c6ceacc2e90a
  spec:
    clusterRules:
    - action: Deny
      direction: Ingress
      name: block
      ports: [9090]
      protocol: TCP
    mode: Enforce
    priority: 50
    rollout:
      pause: 0s
      steps: [1]
    suspend: false
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:12Z', message: 'step 1/2: 1/2 nodes; waiting for db-1; on
        db-1: no agent has reported that the current rules are in the kernel', observedGeneration: 2,
      reason: RollingOut, status: Unknown, type: Ready}
    - {lastTransitionTime: '2026-12-31T06:02:12Z', message: '2 of 2 node(s) lag: db-1, edge-1', observedGeneration: 2,
      reason: NodesLagging, status: 'False', type: Enforced}
    - {lastTransitionTime: '2026-12-31T06:02:12Z', message: 'step 1/2: 1/2 nodes; waiting for db-1; on
        db-1: no agent has reported that the current rules are in the kernel', observedGeneration: 2,
      reason: RollingOut, status: 'True', type: Reconciling}
    inventory:
      entries:
      - {id: _staged-db-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      - {id: _staged-edge-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      total: 2
    nodes: {enforced: 0, matched: 2}
    observedGeneration: 1
    revision: d6e73c3ce83369f7
    rollout: {nodes: 1, progress: 'step 1/2: 1/2 nodes', revision: 685196eef2370727, step: 1}
    usage: {bytesOnNodes: 132, entries: 2, firewalls: 1, nodeFirewalls: 2, rules: 2, rulesOnNodes: 2}
- apiVersion: netsteward.dev/v1alpha1
  kind: ClusterFirewall
  metadata:
    creationTimestamp: '2026-12-31T06:02:04Z'
    finalizers: [netsteward.dev/firewall]
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:clusterRules:
            .: {}
            k:{"name":"out"}:
              .: {}
              f:action: {}
              f:destinations: {}
              f:direction: {}
              f:name: {}
              f:protocol: {}
          f:mode: {}
          f:priority: {}
          f:suspend: {}
      manager: python-requests
      operation: Update
      time: '2026-12-31T06:02:04Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Enforced"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:inventory:
            .: {}
            f:entries: {}
            f:total: {}
          f:nodes:
            .: {}
            f:enforced: {}
            f:matched: {}
          f:observedGeneration: {}
          f:revision: {}
          f:usage:
            .: {}
            f:bytesOnNodes: {}
            f:entries: {}
            f:firewalls: {}
            f:nodeFirewalls: {}
            f:rules: {}
            f:rulesOnNodes: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:09Z'
    name: trial
    uid: b3b8d1fc-bc56-42dd-9ff0-8c8762e9f556
  spec:
    clusterRules:
    - action: Deny
      destinations: [203.0.113.9]
      direction: Egress
      name: out
      protocol: Any
    mode: Audit
    priority: 100
    suspend: false
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:07Z', message: rules are written for 2 node(s), observedGeneration: 1,
      reason: FannedOut, status: 'True', type: Ready}
    - {lastTransitionTime: '2026-12-31T06:02:09Z', message: 'the rules are in the kernel of 2 node(s),
        as their agents report, in Audit mode: nothing is dropped', observedGeneration: 1, reason: InKernel,
      status: 'True', type: Enforced}
    inventory:
      entries:
      - {id: _trial-db-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      - {id: _trial-edge-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      total: 2
    nodes: {enforced: 2, matched: 2}
    observedGeneration: 1
    revision: 80f97b89244641aa
    usage: {bytesOnNodes: 168, entries: 1, firewalls: 1, nodeFirewalls: 2, rules: 1, rulesOnNodes: 2}
- apiVersion: netsteward.dev/v1alpha1
  kind: ClusterFirewall
  metadata:
    creationTimestamp: '2026-12-31T06:02:04Z'
    finalizers: [netsteward.dev/firewall]
    generation: 2
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:clusterRules:
            k:{"name":"peers"}:
              .: {}
              f:action: {}
              f:direction: {}
              f:icmpTypes: {}
              f:log: {}
              f:name: {}
              f:protocol: {}
              f:sourceSets: {}
          f:priority: {}
      manager: test
      operation: Apply
      time: '2026-12-31T06:02:08Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Enforced"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Reconciling"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:inventory:
            .: {}
            f:entries: {}
            f:total: {}
          f:nodes:
            .: {}
            f:enforced: {}
            f:matched: {}
          f:observedGeneration: {}
          f:revision: {}
          f:usage:
            .: {}
            f:bytesOnNodes: {}
            f:entries: {}
            f:firewalls: {}
            f:nodeFirewalls: {}
            f:rules: {}
            f:rulesOnNodes: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:08Z'
    name: typo
    uid: 784107d7-6013-4166-ae5b-87e406f1dbc2
  spec:
    clusterRules:
    - action: Allow
      direction: Ingress
      icmpTypes: [8]
      log: true
      name: peers
      protocol: ICMP
      sourceSets: [pers]
    mode: Enforce
    priority: 200
    suspend: false
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:08Z', message: 'there is no AddressSet pers: create it; the
        last good rules stay in place', observedGeneration: 2, reason: MissingSet, status: 'False', type: Ready}
    - {lastTransitionTime: '2026-12-31T06:02:07Z', message: 'there is no AddressSet pers: create it; the
        last good rules stay in place', observedGeneration: 2, reason: MissingSet, status: 'False', type: Enforced}
    - {lastTransitionTime: '2026-12-31T06:02:08Z', message: 'there is no AddressSet pers: create it; the
        last good rules stay in place', observedGeneration: 2, reason: MissingSet, status: 'True', type: Reconciling}
    inventory:
      entries:
      - {id: _typo-db-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      - {id: _typo-edge-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      total: 2
    nodes: {enforced: 0, matched: 2}
    observedGeneration: 1
    revision: e874b7b7e45f692d
    usage: {bytesOnNodes: 394, entries: 2, firewalls: 1, nodeFirewalls: 2, rules: 1, rulesOnNodes: 2}
- apiVersion: netsteward.dev/v1alpha1
  kind: ClusterFirewall
  metadata:
    creationTimestamp: '2026-12-31T06:02:04Z'
    finalizers: [netsteward.dev/firewall]
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:clusterRules:
            .: {}
            k:{"name":"office"}:
              .: {}
              f:action: {}
              f:direction: {}
              f:name: {}
              f:ports: {}
              f:protocol: {}
              f:sources: {}
            k:{"name":"rest"}:
              .: {}
              f:action: {}
              f:direction: {}
              f:interfaces: {}
              f:name: {}
              f:nodeSelector:
                .: {}
                f:role: {}
              f:ports: {}
              f:protocol: {}
          f:mode: {}
          f:priority: {}
          f:suspend: {}
      manager: python-requests
      operation: Update
      time: '2026-12-31T06:02:04Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Enforced"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:inventory:
            .: {}
            f:entries: {}
            f:total: {}
          f:nodes:
            .: {}
            f:enforced: {}
            f:matched: {}
          f:observedGeneration: {}
          f:revision: {}
          f:usage:
            .: {}
            f:bytesOnNodes: {}
            f:entries: {}
            f:firewalls: {}
            f:nodeFirewalls: {}
            f:rules: {}
            f:rulesOnNodes: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:09Z'
    name: web
    uid: 438cb7ba-e420-43c6-abbd-2b4ab5aec207
  spec:
    clusterRules:
    - action: Allow
      direction: Ingress
      name: office
      ports: [443, 8000-8100]
      protocol: TCP
      sources: [198.51.100.0/24, '::1']
    - action: Reject
      direction: Ingress
      interfaces: [eth0]
      name: rest
      nodeSelector: {role: edge}
      ports: [443]
      protocol: TCP
    mode: Enforce
    priority: 10
    suspend: false
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:07Z', message: rules are written for 2 node(s), observedGeneration: 1,
      reason: FannedOut, status: 'True', type: Ready}
    - {lastTransitionTime: '2026-12-31T06:02:09Z', message: 'the rules are in the kernel of 2 node(s),
        as their agents report', observedGeneration: 1, reason: InKernel, status: 'True', type: Enforced}
    inventory:
      entries:
      - {id: _web-db-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      - {id: _web-edge-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      total: 2
    nodes: {enforced: 2, matched: 2}
    observedGeneration: 1
    revision: 766fc34194915b0a
    usage: {bytesOnNodes: 317, entries: 8, firewalls: 1, nodeFirewalls: 2, rules: 2, rulesOnNodes: 3}
- apiVersion: netsteward.dev/v1alpha1
  kind: AddressSet
  metadata:
    creationTimestamp: '2026-12-31T06:02:04Z'
    finalizers: [netsteward.dev/address-set]
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:addresses: {}
          f:nodes:
            .: {}
            f:types: {}
      manager: python-requests
      operation: Update
      time: '2026-12-31T06:02:04Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:addresses: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:size: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:07Z'
    name: peers
    uid: 47a01a27-1448-45a2-9523-a466529a0c5a
  spec:
    addresses: ['2001:db8::/64']
    nodes:
      types: [InternalIP]
  status:
    addresses: ['2001:db8::/64', 192.0.2.2, 192.0.2.1]
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:07Z', message: the set has 3 member(s), observedGeneration: 1,
      reason: Resolved, status: 'True', type: Ready}
    observedGeneration: 1
    size: 3
- apiVersion: netsteward.dev/v1alpha1
  kind: ClusterDNSPolicy
  metadata:
    creationTimestamp: '2026-12-31T06:02:12Z'
    generation: 2
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:priority: {}
          f:rules:
            k:{"name":"r0"}:
              .: {}
              f:answer:
                f:rcode: {}
                f:records: {}
                f:ttl: {}
              f:match:
                f:domains: {}
              f:name: {}
      manager: test
      operation: Apply
      time: '2026-12-31T06:02:13Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Stalled"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:lastGood:
            .: {}
            f:generation: {}
            f:spec: {}
          f:observedGeneration: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:13Z'
    name: site
    uid: 7ab46966-11b7-4788-b89a-007970eab8ba
  spec:
    priority: 100
    rules:
    - answer:
        rcode: NOERROR
        records:
        - {type: MX, value: no-preference}
        ttl: 60
      match:
        domains: [fixed.example]
      name: r0
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:13Z', message: 'spec.rules[0].answer.records[0]: ''no-preference''
        is not a valid MX record: expecting an integer (rule r0); generation 1, the last good one, is
        kept', observedGeneration: 2, reason: InvalidSpec, status: 'False', type: Ready}
    - {lastTransitionTime: '2026-12-31T06:02:13Z', message: 'spec.rules[0].answer.records[0]: ''no-preference''
        is not a valid MX record: expecting an integer (rule r0); generation 1, the last good one, is
        kept', observedGeneration: 2, reason: InvalidSpec, status: 'True', type: Stalled}
    lastGood: {generation: 1, spec: H4sIAAAAAAAAAyXMwQqDMBCE4XeZcwjRg7S59TmKh8WsKCRR1lgtIe+uQZjDHH6+DNk9b7DfjEiBYSEGCoHSMMFmuCXQHGuAcT7ZaT4prJ7RFwWK28FSs5Q8bGcUhIdF3AOm/1rBz+39yO/1N+9WG93qV4PSl3sXG8OOHYEAAAA=}
    observedGeneration: 2
- apiVersion: netbird.io/v1alpha1
  kind: NetworkEgress
  metadata:
    creationTimestamp: '2026-12-31T06:02:14Z'
    generation: 1
    managedFields:
    - apiVersion: netbird.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:networkRouterRef:
            f:name: {}
            f:namespace: {}
          f:ports:
            k:{"name":"https"}:
              .: {}
              f:name: {}
              f:port: {}
          f:target:
            f:ip:
              f:address: {}
      manager: test
      operation: Apply
      time: '2026-12-31T06:02:14Z'
    - apiVersion: netbird.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:ports: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:14Z'
    name: api
    namespace: team
    uid: 6e7d4a56-9572-4596-8b85-ec69f2bb96bb
  spec:
    networkRouterRef: {name: office, namespace: routers}
    ports:
    - {name: https, port: 443, protocol: TCP}
    target:
      ip: {address: '2001:db8::5'}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:14Z', message: 'the rules are saved and router routers/office
        has a ready relay; the target is not checked: see `netsteward explain egress team/api`', observedGeneration: 1,
      reason: Forwarding, status: 'True', type: Ready}
    observedGeneration: 1
    ports:
    - {dest: '[2001:db8::5]:443', forwarderPort: 10003, name: https, port: 443, protocol: TCP}
- apiVersion: netbird.io/v1alpha1
  kind: NetworkEgress
  metadata:
    creationTimestamp: '2026-12-31T06:02:13Z'
    generation: 1
    managedFields:
    - apiVersion: netbird.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:networkRouterRef:
            f:name: {}
            f:namespace: {}
          f:ports:
            k:{"name":"dns"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
            k:{"name":"sql"}:
              .: {}
              f:name: {}
              f:port: {}
          f:target:
            f:fqdn:
              f:hostname: {}
      manager: test
      operation: Apply
      time: '2026-12-31T06:02:13Z'
    - apiVersion: netbird.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:ports: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:14Z'
    name: db
    namespace: team
    uid: bc8e74af-b734-4bc1-bf4b-3423f8b6a265
  spec:
    networkRouterRef: {name: office, namespace: routers}
    ports:
    - {name: sql, port: 5432, protocol: TCP}
    - {name: dns, port: 53, protocol: UDP}
    target:
      fqdn: {hostname: db.example.com}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:14Z', message: 'the rules are saved and router routers/office
        has a ready relay; the target is not checked: see `netsteward explain egress team/db`', observedGeneration: 1,
      reason: Forwarding, status: 'True', type: Ready}
    observedGeneration: 1
    ports:
    - {dest: 'db.example.com:5432', forwarderPort: 10001, name: sql, port: 5432, protocol: TCP}
    - {dest: 'db.example.com:53', forwarderPort: 10002, name: dns, port: 53, protocol: UDP}
- apiVersion: addons.x-k8s.io/v1alpha1
  kind: NodeLocalDNS
  metadata:
    creationTimestamp: '2026-12-31T06:02:15Z'
    finalizers: [netsteward.dev/nodelocaldns]
    generation: 1
    managedFields:
    - apiVersion: addons.x-k8s.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:patches: {}
      manager: python-requests
      operation: Update
      time: '2026-12-31T06:02:15Z'
    - apiVersion: addons.x-k8s.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:conditions:
            .: {}
            k:{"type":"InUse"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Reconciling"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:detected:
            .: {}
            f:clusterIP:
              .: {}
              f:source: {}
              f:value: {}
            f:dnsDomain:
              .: {}
              f:source: {}
              f:value: {}
            f:dnsIP:
              .: {}
              f:source: {}
              f:value: {}
            f:image:
              .: {}
              f:source: {}
              f:value: {}
            f:kubeProxyMode:
              .: {}
              f:source: {}
              f:value: {}
          f:healthy: {}
          f:warnings: {}
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:16Z'
    name: default
    namespace: kube-system
    uid: 57c3e175-a242-4397-9f61-79741a77f04b
  spec:
    patches:
    - kind: DaemonSet
      metadata: {name: node-local-dns}
      spec:
        template:
          spec:
            containers:
            - name: node-cache
              resources:
                requests: {memory: 30Mi}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-31T06:02:16Z', message: waiting for the rollout to start, observedGeneration: 1,
      reason: RollingOut, status: Unknown, type: Ready}
    - {lastTransitionTime: '2026-12-31T06:02:16Z', message: 'the cache''s pods take the cluster DNS address,
        10.96.0.10', observedGeneration: 1, reason: Intercepting, status: 'True', type: InUse}
    - {lastTransitionTime: '2026-12-31T06:02:16Z', message: waiting for the rollout to start, observedGeneration: 1,
      reason: RollingOut, status: 'True', type: Reconciling}
    detected:
      clusterIP: {source: Service kube-system/kube-dns, value: 10.96.0.10}
      dnsDomain: {source: the manager's --cluster-domain, value: cluster.local}
      dnsIP: {source: default, value: 169.254.20.10}
      image: {source: channel stable, value: 'registry.k8s.io/dns/k8s-dns-node-cache:1.26.4'}
      kubeProxyMode: {source: config.conf in ConfigMap kube-system/kube-proxy, value: iptables}
    healthy: false
    observedGeneration: -1
    warnings: ['ConfigMap kube-system/kube-dns is invalid: hosts: line 1: ''not'' is not an IP address.
        The node cache keeps the last good stub domains and upstreams']
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: 80949339e00a278d}
    creationTimestamp: '2026-12-31T06:02:08Z'
    generation: 2
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"1e4c7afa-5d01-4b59-8b68-c6ceacc2e90a"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:12Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:09Z'
    name: staged-db-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: staged, uid: 1e4c7afa-5d01-4b59-8b68-c6ceacc2e90a}
    uid: 186c8918-36ef-47f1-9059-4b7cca0c57fc
  spec:
    mode: Enforce
    nodeName: db-1
    priority: 50
    rules:
    - action: Deny
      direction: Ingress
      name: block
      ports: [9090]
      protocol: TCP
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: e3a556a9edad73d8}
    creationTimestamp: '2026-12-31T06:02:10Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"1e4c7afa-5d01-4b59-8b68-c6ceacc2e90a"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:10Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:10Z'
    name: staged-edge-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: staged, uid: 1e4c7afa-5d01-4b59-8b68-c6ceacc2e90a}
    uid: dc3148fd-94e3-4cbd-99eb-031817f3d549
  spec:
    mode: Enforce
    nodeName: edge-1
    priority: 50
    rules:
    - action: Deny
      direction: Ingress
      name: block
      ports: [8080]
      protocol: TCP
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: e58bde5d29c3fd39}
    creationTimestamp: '2026-12-31T06:02:07Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"b3b8d1fc-bc56-42dd-9ff0-8c8762e9f556"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:07Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:08Z'
    name: trial-db-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: trial, uid: b3b8d1fc-bc56-42dd-9ff0-8c8762e9f556}
    uid: 8d58a6f2-576f-4c5a-873e-c7945294b951
  spec:
    mode: Audit
    nodeName: db-1
    priority: 100
    rules:
    - action: Deny
      destinations: [203.0.113.9]
      direction: Egress
      name: out
      protocol: Any
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: 076761dd888e81df}
    creationTimestamp: '2026-12-31T06:02:07Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"b3b8d1fc-bc56-42dd-9ff0-8c8762e9f556"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:07Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:08Z'
    name: trial-edge-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: trial, uid: b3b8d1fc-bc56-42dd-9ff0-8c8762e9f556}
    uid: 4d2886c3-b983-4488-ab2a-36afd421ceac
  spec:
    mode: Audit
    nodeName: edge-1
    priority: 100
    rules:
    - action: Deny
      destinations: [203.0.113.9]
      direction: Egress
      name: out
      protocol: Any
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: cab751580493f000}
    creationTimestamp: '2026-12-31T06:02:08Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"784107d7-6013-4166-ae5b-87e406f1dbc2"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:08Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:08Z'
    name: typo-db-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: typo, uid: 784107d7-6013-4166-ae5b-87e406f1dbc2}
    uid: 74cec78a-0e44-4ec6-8377-e784b0fcf384
  spec:
    mode: Enforce
    nodeName: db-1
    priority: 200
    rules:
    - action: Allow
      direction: Ingress
      icmpTypes: [8]
      log: true
      name: peers
      protocol: ICMP
      sourceSets: [peers]
    - action: Allow
      direction: Ingress
      interfaces: [needs a newer netsteward agent]
      name: needs-newer-agent
      protocol: Any
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: 147d8c955367f069}
    creationTimestamp: '2026-12-31T06:02:08Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"784107d7-6013-4166-ae5b-87e406f1dbc2"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:08Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:08Z'
    name: typo-edge-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: typo, uid: 784107d7-6013-4166-ae5b-87e406f1dbc2}
    uid: 6396bb28-470b-495d-93c2-f3035bdf9a17
  spec:
    mode: Enforce
    nodeName: edge-1
    priority: 200
    rules:
    - action: Allow
      direction: Ingress
      icmpTypes: [8]
      log: true
      name: peers
      protocol: ICMP
      sourceSets: [peers]
    - action: Allow
      direction: Ingress
      interfaces: [needs a newer netsteward agent]
      name: needs-newer-agent
      protocol: Any
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: a96863bf5a4de279}
    creationTimestamp: '2026-12-31T06:02:07Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"438cb7ba-e420-43c6-abbd-2b4ab5aec207"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:07Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:08Z'
    name: web-db-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: web, uid: 438cb7ba-e420-43c6-abbd-2b4ab5aec207}
    uid: ca56f8c0-59a9-4ccd-aea4-5d5d41e503f5
  spec:
    mode: Enforce
    nodeName: db-1
    priority: 10
    rules:
    - action: Allow
      direction: Ingress
      name: office
      ports: [443, 8000-8100]
      protocol: TCP
      sources: [198.51.100.0/24, '::1']
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: 25a4585d92a82791}
    creationTimestamp: '2026-12-31T06:02:07Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"438cb7ba-e420-43c6-abbd-2b4ab5aec207"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-31T06:02:07Z'
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:agent:
            .: {}
            f:rulesVersion: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:observedGeneration: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: python-requests
      operation: Update
      subresource: status
      time: '2026-12-31T06:02:09Z'
    name: web-edge-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: web, uid: 438cb7ba-e420-43c6-abbd-2b4ab5aec207}
    uid: b785fb8e-87d2-409a-b8df-02f47e9cdfe7
  spec:
    mode: Enforce
    nodeName: edge-1
    priority: 10
    rules:
    - action: Allow
      direction: Ingress
      name: office
      ports: [443, 8000-8100]
      protocol: TCP
      sources: [198.51.100.0/24, '::1']
    - action: Reject
      direction: Ingress
      interfaces: [eth0]
      name: rest
      ports: [443]
      protocol: TCP
  status:
    agent: {rulesVersion: 2}
    conditions:
    - {lastTransitionTime: '2030-01-01T00:00:00Z', message: loaded, observedGeneration: 1, reason: Reported,
      status: 'True', type: Ready}
    observedGeneration: 1
- apiVersion: v1
  kind: Node
  metadata:
    name: db-1
    uid: 90f693cb-b2c6-4d82-9279-a65a3e22eae8
    creationTimestamp: '2026-12-31T06:02:03Z'
    labels: {role: db}
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:03Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:role: {}
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:03Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:addresses:
            .: {}
            k:{"type":"InternalIP"}:
              .: {}
              f:address: {}
              f:type: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastHeartbeatTime: {}
              f:lastTransitionTime: {}
              f:status: {}
              f:type: {}
      subresource: status
  spec:
    taints:
    - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
  status:
    conditions:
    - {type: Ready, status: 'True', lastHeartbeatTime: null, lastTransitionTime: null}
    addresses:
    - {type: InternalIP, address: 192.0.2.2}
    daemonEndpoints:
      kubeletEndpoint: {Port: 0}
    nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
      kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
- apiVersion: v1
  kind: Node
  metadata:
    name: edge-1
    uid: 25ac6d0f-9211-4d51-b826-3ab59a63b0ea
    creationTimestamp: '2026-12-31T06:02:03Z'
    labels: {role: edge}
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:03Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:role: {}
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:03Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:addresses:
            .: {}
            k:{"type":"InternalIP"}:
              .: {}
              f:address: {}
              f:type: {}
          f:conditions:
            .: {}
            k:{"type":"Ready"}:
              .: {}
              f:lastHeartbeatTime: {}
              f:lastTransitionTime: {}
              f:status: {}
              f:type: {}
      subresource: status
  spec:
    taints:
    - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
  status:
    conditions:
    - {type: Ready, status: 'True', lastHeartbeatTime: null, lastTransitionTime: null}
    addresses:
    - {type: InternalIP, address: 192.0.2.1}
    daemonEndpoints:
      kubeletEndpoint: {Port: 0}
    nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
      kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
- apiVersion: v1
  kind: Service
  metadata:
    name: kube-dns
    namespace: kube-system
    uid: 9c258578-b0dd-4a39-8b60-5652a3689bac
    creationTimestamp: '2026-12-31T06:02:15Z'
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:15Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:clusterIP: {}
          f:clusterIPs: {}
          f:internalTrafficPolicy: {}
          f:ipFamilies: {}
          f:ports:
            .: {}
            k:{"port":53,"protocol":"TCP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
              f:targetPort: {}
            k:{"port":53,"protocol":"UDP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
              f:targetPort: {}
          f:selector: {}
          f:sessionAffinity: {}
          f:type: {}
  spec:
    ports:
    - {name: udp, protocol: UDP, port: 53, targetPort: 1053}
    - {name: tcp, protocol: TCP, port: 53, targetPort: 1053}
    selector: {app: dns}
    clusterIP: 10.96.0.10
    clusterIPs: [10.96.0.10]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: kube-dns-upstream
    namespace: kube-system
    uid: e59cf59b-4f8d-4fc8-9392-c257c05f5bf1
    creationTimestamp: '2026-12-31T06:02:16Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: kube-dns-upstream}
    annotations: {netsteward.dev/applied: 3883f0fe11bc1602}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 57c3e175-a242-4397-9f61-79741a77f04b,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:16Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:k8s-app: {}
          f:ownerReferences:
            k:{"uid":"57c3e175-a242-4397-9f61-79741a77f04b"}: {}
        f:spec:
          f:ipFamilies: {}
          f:ports:
            k:{"port":53,"protocol":"TCP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
              f:targetPort: {}
            k:{"port":53,"protocol":"UDP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
              f:targetPort: {}
          f:selector: {}
  spec:
    ports:
    - {name: dns, protocol: UDP, port: 53, targetPort: 1053}
    - {name: dns-tcp, protocol: TCP, port: 53, targetPort: 1053}
    selector: {app: dns}
    clusterIP: 10.102.241.47
    clusterIPs: [10.102.241.47]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: node-local-dns
    namespace: kube-system
    uid: 2703e412-6f70-4b73-bd74-b95cf768f14c
    creationTimestamp: '2026-12-31T06:02:16Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {netsteward.dev/applied: 69e92583dd1678c4, prometheus.io/port: '9253', prometheus.io/scrape: 'true'}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 57c3e175-a242-4397-9f61-79741a77f04b,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:16Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
            f:prometheus.io/port: {}
            f:prometheus.io/scrape: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:k8s-app: {}
          f:ownerReferences:
            k:{"uid":"57c3e175-a242-4397-9f61-79741a77f04b"}: {}
        f:spec:
          f:clusterIP: {}
          f:ports:
            k:{"port":9253,"protocol":"TCP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
              f:targetPort: {}
          f:selector: {}
  spec:
    ports:
    - {name: metrics, protocol: TCP, port: 9253, targetPort: 9253}
    selector: {k8s-app: node-local-dns}
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: networkrouter-office-forwarder
    namespace: routers
    uid: 485ad5cb-6816-4335-9a32-7fda0b9cd0b6
    creationTimestamp: '2026-12-31T06:02:13Z'
    labels: {netbird.io/forwarder-router-name: office}
    annotations: {netsteward.dev/allowed-namespaces: team, netsteward.dev/allowed-targets: '{"team": ["*.example.com",
        "192.0.2.0/24", "2001:db8::/64"]}', netsteward.dev/isolate: 'true', netsteward.dev/ports-per-namespace: '100'}
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:13Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:netsteward.dev/allowed-namespaces: {}
            f:netsteward.dev/allowed-targets: {}
            f:netsteward.dev/isolate: {}
            f:netsteward.dev/ports-per-namespace: {}
          f:labels:
            .: {}
            f:netbird.io/forwarder-router-name: {}
        f:spec:
          f:clusterIP: {}
          f:internalTrafficPolicy: {}
          f:selector: {}
          f:sessionAffinity: {}
          f:type: {}
  spec:
    selector: {app: router}
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: api
    namespace: team
    uid: 067ca570-e48f-4a4a-bbe8-0e5d054c1301
    creationTimestamp: '2026-12-31T06:02:14Z'
    labels: {netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: bdd59e35fda59e92}
    ownerReferences:
    - {apiVersion: netbird.io/v1alpha1, kind: NetworkEgress, name: api, uid: 6e7d4a56-9572-4596-8b85-ec69f2bb96bb,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:14Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"6e7d4a56-9572-4596-8b85-ec69f2bb96bb"}: {}
        f:spec:
          f:ports:
            k:{"port":443,"protocol":"TCP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
  spec:
    ports:
    - {name: https, protocol: TCP, port: 443, targetPort: 443}
    clusterIP: 10.100.154.11
    clusterIPs: [10.100.154.11]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: db
    namespace: team
    uid: 7c167fff-178e-4c97-ab65-9c10f3dbfeb6
    creationTimestamp: '2026-12-31T06:02:13Z'
    labels: {netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: cce0c20e5eee3b40}
    ownerReferences:
    - {apiVersion: netbird.io/v1alpha1, kind: NetworkEgress, name: db, uid: bc8e74af-b734-4bc1-bf4b-3423f8b6a265,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:13Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"bc8e74af-b734-4bc1-bf4b-3423f8b6a265"}: {}
        f:spec:
          f:ports:
            k:{"port":53,"protocol":"UDP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
            k:{"port":5432,"protocol":"TCP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
  spec:
    ports:
    - {name: sql, protocol: TCP, port: 5432, targetPort: 5432}
    - {name: dns, protocol: UDP, port: 53, targetPort: 53}
    clusterIP: 10.98.145.232
    clusterIPs: [10.98.145.232]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: gone
    namespace: team
    uid: b95bc059-d439-4211-9188-7b4e526b4e3d
    creationTimestamp: '2026-12-31T06:02:13Z'
    labels: {netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: be4ae3e89c3a519e}
    ownerReferences:
    - {apiVersion: netbird.io/v1alpha1, kind: NetworkEgress, name: gone, uid: a61ac40b-8b4b-4cb7-afb3-0abc1cb28764,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:13Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"a61ac40b-8b4b-4cb7-afb3-0abc1cb28764"}: {}
        f:spec:
          f:ports:
            k:{"port":443,"protocol":"TCP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
  spec:
    ports:
    - {name: https, protocol: TCP, port: 443, targetPort: 443}
    clusterIP: 10.98.91.116
    clusterIPs: [10.98.91.116]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata:
    name: networkrouter-office-forwarder-a
    namespace: routers
    uid: 79ace52c-eb32-4f10-9c4f-ab2f7f198e86
    generation: 1
    creationTimestamp: '2026-12-31T06:02:13Z'
    labels: {kubernetes.io/service-name: networkrouter-office-forwarder}
    managedFields:
    - manager: test
      operation: Apply
      apiVersion: discovery.k8s.io/v1
      time: '2026-12-31T06:02:13Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:addressType: {}
        f:endpoints: {}
        f:metadata:
          f:labels:
            f:kubernetes.io/service-name: {}
  addressType: IPv4
  endpoints:
  - addresses: [198.51.100.1]
    conditions: {}
  ports: null
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata:
    name: api-41cd3246a6
    namespace: team
    uid: 3e1af8d7-334f-4d3a-8ae3-e6fd39f5ce2d
    generation: 1
    creationTimestamp: '2026-12-31T06:02:14Z'
    labels: {endpointslice.kubernetes.io/managed-by: netbird-operator.netbird.io, kubernetes.io/service-name: api,
      netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: 93da3d97e646e370, netsteward.dev/rules: '[{"protocol":"TCP","port":10003,"dest":"[2001:db8::5]:443"}]'}
    ownerReferences:
    - {apiVersion: v1, kind: Service, name: api, uid: 067ca570-e48f-4a4a-bbe8-0e5d054c1301, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: discovery.k8s.io/v1
      time: '2026-12-31T06:02:14Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:addressType: {}
        f:endpoints: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
            f:netsteward.dev/rules: {}
          f:labels:
            f:endpointslice.kubernetes.io/managed-by: {}
            f:kubernetes.io/service-name: {}
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"067ca570-e48f-4a4a-bbe8-0e5d054c1301"}: {}
        f:ports: {}
  addressType: IPv4
  endpoints:
  - addresses: [198.51.100.1]
    conditions: {}
  ports:
  - {name: https, protocol: TCP, port: 10003}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata:
    name: db-41cd3246a6
    namespace: team
    uid: 7f033b56-ef11-4f4e-920e-7efc0d24e718
    generation: 1
    creationTimestamp: '2026-12-31T06:02:14Z'
    labels: {endpointslice.kubernetes.io/managed-by: netbird-operator.netbird.io, kubernetes.io/service-name: db,
      netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: f9abd1e7afec4aee, netsteward.dev/rules: '[{"protocol":"UDP","port":10002,"dest":"db.example.com:53"},{"protocol":"TCP","port":10001,"dest":"db.example.com:5432"}]'}
    ownerReferences:
    - {apiVersion: v1, kind: Service, name: db, uid: 7c167fff-178e-4c97-ab65-9c10f3dbfeb6, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: discovery.k8s.io/v1
      time: '2026-12-31T06:02:14Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:addressType: {}
        f:endpoints: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
            f:netsteward.dev/rules: {}
          f:labels:
            f:endpointslice.kubernetes.io/managed-by: {}
            f:kubernetes.io/service-name: {}
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"7c167fff-178e-4c97-ab65-9c10f3dbfeb6"}: {}
        f:ports: {}
  addressType: IPv4
  endpoints:
  - addresses: [198.51.100.1]
    conditions: {}
  ports:
  - {name: dns, protocol: UDP, port: 10002}
  - {name: sql, protocol: TCP, port: 10001}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: kube-dns
    namespace: kube-system
    uid: 07a0a174-08f1-4ddf-9454-105d7467261b
    creationTimestamp: '2026-12-31T06:02:15Z'
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:16Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:hosts: {}
          f:stubDomains: {}
  data: {hosts: not valid, stubDomains: '{"corp.example": ["127.0.0.1:1"]}'}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: kube-proxy
    namespace: kube-system
    uid: 9f655359-6c9a-4b2f-926f-0925dae24397
    creationTimestamp: '2026-12-31T06:02:15Z'
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:15Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:config.conf: {}
  data: {config.conf: "kind: KubeProxyConfiguration\nipvs:\n  scheduler: \"\"\nmode: \"\"\n"}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: node-local-dns
    namespace: kube-system
    uid: da18c37a-4918-45be-b24a-1070d53661c0
    creationTimestamp: '2026-12-31T06:02:16Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {netsteward.dev/applied: 0aaf6f0bb752f685}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 57c3e175-a242-4397-9f61-79741a77f04b,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:16Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:Corefile: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:k8s-app: {}
          f:ownerReferences:
            k:{"uid":"57c3e175-a242-4397-9f61-79741a77f04b"}: {}
  data: {Corefile: "cluster.local:53 {\n    bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n  \
      \  loop\n    prometheus :9253\n    cache {\n        success 9984 30\n        denial 9984 5\n   \
      \ }\n    forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }\n    health 169.254.20.10:8080\n\
      }\nin-addr.arpa:53 {\n    bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n    loop\n    prometheus\
      \ :9253\n    cache 30\n    forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }\n}\nip6.arpa:53\
      \ {\n    bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n    loop\n    prometheus :9253\n\
      \    cache 30\n    forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }\n}\nfixed.example:53\
      \ {\n    bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n    loop\n    prometheus :9253\n\
      \    cache 30\n    forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }\n}\n.:53 {\n \
      \   bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n    loop\n    prometheus :9253\n    cache\
      \ 30\n    forward . __PILLAR__UPSTREAM__SERVERS__\n}\n"}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: netsteward-dnsconfig
    namespace: netsteward-system
    uid: 888dbf0c-d8c0-47d8-9ca6-2f99e92bbb0c
    creationTimestamp: '2026-12-31T06:02:15Z'
    labels: {app.kubernetes.io/managed-by: netsteward}
    annotations: {netsteward.dev/format: '1', netsteward.dev/in-place-of: '450', netsteward.dev/source: kube-system/kube-dns,
      netsteward.dev/source-version: '422'}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:15Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:hosts: {}
          f:stubDomains: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/format: {}
            f:netsteward.dev/source: {}
            f:netsteward.dev/source-version: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
    - manager: netsteward
      operation: Update
      apiVersion: v1
      time: '2026-12-31T06:02:16Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/in-place-of: {}
  data: {hosts: 192.0.2.80 wiki.example, stubDomains: '{"corp.example": ["127.0.0.1:1"]}'}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: networkrouter-office-forwarder
    namespace: routers
    uid: 74425c85-0304-4070-bcc8-badce9e4d14a
    creationTimestamp: '2026-12-31T06:02:13Z'
    labels: {netsteward.dev/egress-rules: 'true'}
    annotations: {netsteward.dev/applied: e698eebc024e2171, netsteward.dev/freed-ports: '10000'}
    ownerReferences:
    - {apiVersion: v1, kind: Service, name: networkrouter-office-forwarder, uid: 485ad5cb-6816-4335-9a32-7fda0b9cd0b6,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:15Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:rules.json: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
            f:netsteward.dev/freed-ports: {}
          f:labels:
            f:netsteward.dev/egress-rules: {}
          f:ownerReferences:
            k:{"uid":"485ad5cb-6816-4335-9a32-7fda0b9cd0b6"}: {}
  data: {rules.json: '[{"protocol":"TCP","port":10003,"dest":"[2001:db8::5]:443"},{"protocol":"UDP","port":10002,"dest":"db.example.com:53"},{"protocol":"TCP","port":10001,"dest":"db.example.com:5432"}]'}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: node-local-dns
    namespace: kube-system
    uid: 1fdd85bb-c525-4513-81ae-efdc71ff176a
    creationTimestamp: '2026-12-31T06:02:16Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {netsteward.dev/applied: 7b146647ae5368ae}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 57c3e175-a242-4397-9f61-79741a77f04b,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-31T06:02:16Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:automountServiceAccountToken: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:k8s-app: {}
          f:ownerReferences:
            k:{"uid":"57c3e175-a242-4397-9f61-79741a77f04b"}: {}
  automountServiceAccountToken: false
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: node-local-dns
    namespace: kube-system
    uid: 78ab0df5-0aa9-4392-a58c-195a7516dcde
    generation: 1
    creationTimestamp: '2026-12-31T06:02:16Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {deprecated.daemonset.template.generation: '1', netsteward.dev/applied: 65f65e6d7d03e2e2,
      netsteward.dev/spec: 90b52daf5e365f48}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 57c3e175-a242-4397-9f61-79741a77f04b,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: apps/v1
      time: '2026-12-31T06:02:16Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
            f:netsteward.dev/spec: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:k8s-app: {}
          f:ownerReferences:
            k:{"uid":"57c3e175-a242-4397-9f61-79741a77f04b"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:annotations:
                f:netsteward.dev/upstream-address: {}
                f:prometheus.io/port: {}
                f:prometheus.io/scrape: {}
              f:labels:
                f:k8s-app: {}
            f:spec:
              f:containers:
                k:{"name":"node-cache"}:
                  .: {}
                  f:args: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:livenessProbe:
                    f:httpGet:
                      f:host: {}
                      f:path: {}
                      f:port: {}
                    f:initialDelaySeconds: {}
                    f:timeoutSeconds: {}
                  f:name: {}
                  f:ports:
                    k:{"containerPort":53,"protocol":"TCP"}:
                      .: {}
                      f:containerPort: {}
                      f:name: {}
                      f:protocol: {}
                    k:{"containerPort":53,"protocol":"UDP"}:
                      .: {}
                      f:containerPort: {}
                      f:name: {}
                      f:protocol: {}
                    k:{"containerPort":9253,"protocol":"TCP"}:
                      .: {}
                      f:containerPort: {}
                      f:name: {}
                      f:protocol: {}
                  f:readinessProbe:
                    f:httpGet:
                      f:host: {}
                      f:path: {}
                      f:port: {}
                    f:timeoutSeconds: {}
                  f:resources:
                    f:requests:
                      f:cpu: {}
                      f:memory: {}
                  f:securityContext:
                    f:capabilities:
                      f:add: {}
                  f:volumeMounts:
                    k:{"mountPath":"/etc/coredns"}:
                      .: {}
                      f:mountPath: {}
                      f:name: {}
                    k:{"mountPath":"/etc/kube-dns"}:
                      .: {}
                      f:mountPath: {}
                      f:name: {}
                    k:{"mountPath":"/run/xtables.lock"}:
                      .: {}
                      f:mountPath: {}
                      f:name: {}
              f:dnsPolicy: {}
              f:hostNetwork: {}
              f:nodeSelector: {}
              f:priorityClassName: {}
              f:serviceAccountName: {}
              f:tolerations: {}
              f:volumes:
                k:{"name":"config-volume"}:
                  .: {}
                  f:configMap:
                    f:items: {}
                    f:name: {}
                  f:name: {}
                k:{"name":"kube-dns-config"}:
                  .: {}
                  f:configMap:
                    f:name: {}
                    f:optional: {}
                  f:name: {}
                k:{"name":"xtables-lock"}:
                  .: {}
                  f:hostPath:
                    f:path: {}
                    f:type: {}
                  f:name: {}
          f:updateStrategy:
            f:rollingUpdate:
              f:maxUnavailable: {}
            f:type: {}
  spec:
    selector:
      matchLabels: {k8s-app: node-local-dns}
    template:
      metadata:
        labels: {k8s-app: node-local-dns}
        annotations: {netsteward.dev/upstream-address: 10.102.241.47, prometheus.io/port: '9253', prometheus.io/scrape: 'true'}
      spec:
        volumes:
        - name: xtables-lock
          hostPath: {path: /run/xtables.lock, type: FileOrCreate}
        - name: kube-dns-config
          configMap: {name: kube-dns, defaultMode: 420, optional: true}
        - name: config-volume
          configMap:
            name: node-local-dns
            items:
            - {key: Corefile, path: Corefile.base}
            defaultMode: 420
        containers:
        - name: node-cache
          image: registry.k8s.io/dns/k8s-dns-node-cache:1.26.4
          args: [-localip, '169.254.20.10,10.96.0.10', -conf, /etc/Corefile, -upstreamsvc, kube-dns-upstream,
            -health-port, '8080', -pidfile, /tmp/node-cache.pid]
          ports:
          - {name: dns, containerPort: 53, protocol: UDP}
          - {name: dns-tcp, containerPort: 53, protocol: TCP}
          - {name: metrics, containerPort: 9253, protocol: TCP}
          resources:
            requests: {cpu: 25m, memory: 30Mi}
          volumeMounts:
          - {name: xtables-lock, mountPath: /run/xtables.lock}
          - {name: config-volume, mountPath: /etc/coredns}
          - {name: kube-dns-config, mountPath: /etc/kube-dns}
          livenessProbe:
            httpGet: {path: /health, port: 8080, host: 169.254.20.10, scheme: HTTP}
            initialDelaySeconds: 60
            timeoutSeconds: 5
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /health, port: 8080, host: 169.254.20.10, scheme: HTTP}
            timeoutSeconds: 5
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
          securityContext:
            capabilities:
              add: [NET_ADMIN]
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: Default
        nodeSelector: {kubernetes.io/os: linux}
        serviceAccountName: node-local-dns
        serviceAccount: node-local-dns
        hostNetwork: true
        securityContext: {}
        schedulerName: default-scheduler
        tolerations:
        - {operator: Exists}
        priorityClassName: system-node-critical
    updateStrategy:
      type: RollingUpdate
      rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}
    revisionHistoryLimit: 10
  status: {currentNumberScheduled: 0, numberMisscheduled: 0, desiredNumberScheduled: 0, numberReady: 0}
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata:
    name: staged-1742903572
    namespace: netsteward-system
    uid: 1cd2cbea-045b-4a7f-8377-bde164e6e08f
    creationTimestamp: '2026-12-31T06:02:11Z'
    labels: {netsteward.dev/firewall-revision: 'true'}
    annotations: {netsteward.dev/applied: b95afb059ac6adba}
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, kind: ClusterFirewall, name: staged, uid: 1e4c7afa-5d01-4b59-8b68-c6ceacc2e90a,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: apps/v1
      time: '2026-12-31T06:02:11Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netsteward.dev/firewall-revision: {}
          f:ownerReferences:
            k:{"uid":"1e4c7afa-5d01-4b59-8b68-c6ceacc2e90a"}: {}
        f:revision: {}
  data:
    digest: d6e73c3ce83369f7
    replaced: 01ab02d679b1bf2d
    spec:
      clusterRules:
      - action: Deny
        name: block
        ports: [8080]
        protocol: TCP
      priority: 50
  revision: 1
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata:
    name: trial-71610b2d38
    namespace: netsteward-system
    uid: 546f5e71-48ec-4384-b662-9ac7b54b9dc8
    creationTimestamp: '2026-12-31T06:02:07Z'
    labels: {netsteward.dev/firewall-revision: 'true'}
    annotations: {netsteward.dev/applied: 036065033408060a}
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, kind: ClusterFirewall, name: trial, uid: b3b8d1fc-bc56-42dd-9ff0-8c8762e9f556,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: apps/v1
      time: '2026-12-31T06:02:07Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netsteward.dev/firewall-revision: {}
          f:ownerReferences:
            k:{"uid":"b3b8d1fc-bc56-42dd-9ff0-8c8762e9f556"}: {}
        f:revision: {}
  data:
    digest: 80f97b89244641aa
    spec:
      clusterRules:
      - action: Deny
        destinations: [203.0.113.9]
        direction: Egress
        name: out
      mode: Audit
  revision: 1
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata:
    name: typo-661eac5ed0
    namespace: netsteward-system
    uid: f60f59fd-2583-4121-b0b8-a61993cd09c6
    creationTimestamp: '2026-12-31T06:02:07Z'
    labels: {netsteward.dev/firewall-revision: 'true'}
    annotations: {netsteward.dev/applied: 2ebde8e96d4ec9cb}
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, kind: ClusterFirewall, name: typo, uid: 784107d7-6013-4166-ae5b-87e406f1dbc2,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: apps/v1
      time: '2026-12-31T06:02:07Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netsteward.dev/firewall-revision: {}
          f:ownerReferences:
            k:{"uid":"784107d7-6013-4166-ae5b-87e406f1dbc2"}: {}
        f:revision: {}
  data:
    digest: e874b7b7e45f692d
    spec:
      clusterRules:
      - action: Allow
        icmpTypes: [8]
        log: true
        name: peers
        protocol: ICMP
        sourceSets: [peers]
      priority: 200
  revision: 1
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata:
    name: web-9665a8a5c4
    namespace: netsteward-system
    uid: c81b1aea-4646-43e2-9fc0-aca67b5c3d79
    creationTimestamp: '2026-12-31T06:02:07Z'
    labels: {netsteward.dev/firewall-revision: 'true'}
    annotations: {netsteward.dev/applied: 6270c376f6c8fea8}
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, kind: ClusterFirewall, name: web, uid: 438cb7ba-e420-43c6-abbd-2b4ab5aec207,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: apps/v1
      time: '2026-12-31T06:02:07Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netsteward.dev/firewall-revision: {}
          f:ownerReferences:
            k:{"uid":"438cb7ba-e420-43c6-abbd-2b4ab5aec207"}: {}
        f:revision: {}
  data:
    digest: 766fc34194915b0a
    spec:
      clusterRules:
      - action: Allow
        name: office
        ports: [443, 8000-8100]
        protocol: TCP
        sources: [198.51.100.0/24, '::1']
      - action: Reject
        interfaces: [eth0]
        name: rest
        nodeSelector: {role: edge}
        ports: [443]
        protocol: TCP
      priority: 10
  revision: 1
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata:
    name: networkrouter-office-forwarder
    namespace: routers
    uid: 269c1acb-c525-4cd8-9d46-b7955c699699
    generation: 5
    creationTimestamp: '2026-12-31T06:02:13Z'
    labels: {netsteward.dev/egress-isolation: 'true'}
    annotations: {netsteward.dev/applied: 64985c6790a7e950}
    ownerReferences:
    - {apiVersion: v1, kind: Service, name: networkrouter-office-forwarder, uid: 485ad5cb-6816-4335-9a32-7fda0b9cd0b6,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: networking.k8s.io/v1
      time: '2026-12-31T06:02:15Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netsteward.dev/egress-isolation: {}
          f:ownerReferences:
            k:{"uid":"485ad5cb-6816-4335-9a32-7fda0b9cd0b6"}: {}
        f:spec:
          f:ingress: {}
          f:podSelector: {}
          f:policyTypes: {}
  spec:
    podSelector:
      matchLabels: {app: router}
    ingress:
    - ports:
      - {protocol: TCP, port: metrics}
      - {protocol: TCP, port: probes}
      - {protocol: TCP, port: 8080}
      - {protocol: TCP, port: 8081}
      - {protocol: UDP, port: 51820}
    - ports:
      - {protocol: TCP, port: 10001}
      - {protocol: TCP, port: 10003}
      - {protocol: UDP, port: 10002}
      from:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: team}
    policyTypes: [Ingress]
