# Recorded from the first release, whose stored data stays promised. Do not edit.
- apiVersion: netsteward.dev/v1alpha1
  kind: ClusterFirewall
  metadata:
    creationTimestamp: '2026-12-25T20:57:07Z'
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
      time: '2026-12-25T20:57:07Z'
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
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-25T20:57:08Z'
    name: trial
    uid: c77da0b7-c56c-426e-a277-b1c5b738b4fa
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
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: rules are written for 2 node(s), observedGeneration: 1,
      reason: FannedOut, status: 'True', type: Ready}
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: 'no agent has reported yet (if none is installed,
        add them with `netsteward manifests --agent`); 2 of 2 node(s) lag: db-1, edge-1', observedGeneration: 1,
      reason: NoAgentReported, status: 'False', type: Enforced}
    inventory:
      entries:
      - {id: _trial-db-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      - {id: _trial-edge-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      total: 2
    nodes: {enforced: 0, matched: 2}
    observedGeneration: 1
- apiVersion: netsteward.dev/v1alpha1
  kind: ClusterFirewall
  metadata:
    creationTimestamp: '2026-12-25T20:57:07Z'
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
      time: '2026-12-25T20:57:07Z'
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
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-25T20:57:08Z'
    name: web
    uid: 5a389a77-c94b-4fef-ab96-833c6e4c719a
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
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: rules are written for 2 node(s), observedGeneration: 1,
      reason: FannedOut, status: 'True', type: Ready}
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: 'no agent has reported yet (if none is installed,
        add them with `netsteward manifests --agent`); 2 of 2 node(s) lag: db-1, edge-1', observedGeneration: 1,
      reason: NoAgentReported, status: 'False', type: Enforced}
    inventory:
      entries:
      - {id: _web-db-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      - {id: _web-edge-1_netsteward.dev_NodeFirewall, v: v1alpha1}
      total: 2
    nodes: {enforced: 0, matched: 2}
    observedGeneration: 1
- apiVersion: netbird.io/v1alpha1
  kind: NetworkEgress
  metadata:
    creationTimestamp: '2026-12-25T20:57:08Z'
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
      time: '2026-12-25T20:57:08Z'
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
      time: '2026-12-25T20:57:08Z'
    name: api
    namespace: team
    uid: 28e7f74a-52e3-4618-acf9-7f80c965e247
  spec:
    networkRouterRef: {name: office, namespace: routers}
    ports:
    - {name: https, port: 443, protocol: TCP}
    target:
      ip: {address: '2001:db8::5'}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: traffic leaves through router routers/office,
      observedGeneration: 1, reason: Forwarding, status: 'True', type: Ready}
    observedGeneration: 1
    ports:
    - {dest: '[2001:db8::5]:443', forwarderPort: 10003, name: https, port: 443, protocol: TCP}
- apiVersion: netbird.io/v1alpha1
  kind: NetworkEgress
  metadata:
    creationTimestamp: '2026-12-25T20:57:08Z'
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
      time: '2026-12-25T20:57:08Z'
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
      time: '2026-12-25T20:57:08Z'
    name: db
    namespace: team
    uid: be946d68-0b22-4cdc-86b5-c620332130fe
  spec:
    networkRouterRef: {name: office, namespace: routers}
    ports:
    - {name: sql, port: 5432, protocol: TCP}
    - {name: dns, port: 53, protocol: UDP}
    target:
      fqdn: {hostname: db.example.com}
  status:
    conditions:
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: traffic leaves through router routers/office,
      observedGeneration: 1, reason: Forwarding, status: 'True', type: Ready}
    observedGeneration: 1
    ports:
    - {dest: 'db.example.com:5432', forwarderPort: 10001, name: sql, port: 5432, protocol: TCP}
    - {dest: 'db.example.com:53', forwarderPort: 10002, name: dns, port: 53, protocol: UDP}
- apiVersion: addons.x-k8s.io/v1alpha1
  kind: NodeLocalDNS
  metadata:
    creationTimestamp: '2026-12-25T20:57:08Z'
    finalizers: [netsteward.dev/nodelocaldns]
    generation: 1
    managedFields:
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
      manager: netsteward
      operation: Update
      subresource: status
      time: '2026-12-25T20:57:08Z'
    - apiVersion: addons.x-k8s.io/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          .: {}
          f:patches: {}
      manager: python-requests
      operation: Update
      time: '2026-12-25T20:57:08Z'
    name: default
    namespace: kube-system
    uid: 21f36593-59a6-4ea8-ad45-8c354536530e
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
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: waiting for the rollout to start, observedGeneration: 1,
      reason: RollingOut, status: Unknown, type: Ready}
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: 'the cache listens on the cluster DNS address,
        10.96.0.10', observedGeneration: 1, reason: Intercepting, status: 'True', type: InUse}
    - {lastTransitionTime: '2026-12-25T20:57:08Z', message: waiting for the rollout to start, observedGeneration: 1,
      reason: RollingOut, status: 'True', type: Reconciling}
    detected:
      clusterIP: {source: Service kube-system/kube-dns, value: 10.96.0.10}
      dnsDomain: {source: the manager's --cluster-domain, value: cluster.local}
      dnsIP: {source: default, value: 169.254.20.10}
      image: {source: channel stable, value: 'registry.k8s.io/dns/k8s-dns-node-cache:1.26.4'}
      kubeProxyMode: {source: config.conf in ConfigMap kube-system/kube-proxy, value: iptables}
    healthy: false
    observedGeneration: -1
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: 4a54fd4cd18422a6}
    creationTimestamp: '2026-12-25T20:57:08Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"c77da0b7-c56c-426e-a277-b1c5b738b4fa"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-25T20:57:08Z'
    name: trial-db-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: trial, uid: c77da0b7-c56c-426e-a277-b1c5b738b4fa}
    uid: f3f8b399-d3b0-4b84-9b51-f6682cb97aef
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
  status: {observedGeneration: -1}
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: 5f3e92c2e9183a82}
    creationTimestamp: '2026-12-25T20:57:08Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"c77da0b7-c56c-426e-a277-b1c5b738b4fa"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-25T20:57:08Z'
    name: trial-edge-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: trial, uid: c77da0b7-c56c-426e-a277-b1c5b738b4fa}
    uid: 77c3f571-fd17-4d12-ae73-6d3158d0a1d8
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
  status: {observedGeneration: -1}
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: c5ad497b6f5bfaad}
    creationTimestamp: '2026-12-25T20:57:08Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"5a389a77-c94b-4fef-ab96-833c6e4c719a"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-25T20:57:08Z'
    name: web-db-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: web, uid: 5a389a77-c94b-4fef-ab96-833c6e4c719a}
    uid: 426b16bd-428c-48a1-9bc7-e00aa93b8240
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
  status: {observedGeneration: -1}
- apiVersion: netsteward.dev/v1alpha1
  kind: NodeFirewall
  metadata:
    annotations: {netsteward.dev/applied: 8b0baee48aa9ee8a}
    creationTimestamp: '2026-12-25T20:57:08Z'
    generation: 1
    managedFields:
    - apiVersion: netsteward.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:ownerReferences:
            k:{"uid":"5a389a77-c94b-4fef-ab96-833c6e4c719a"}: {}
        f:spec:
          f:mode: {}
          f:nodeName: {}
          f:priority: {}
          f:rules: {}
      manager: netsteward
      operation: Apply
      time: '2026-12-25T20:57:08Z'
    name: web-edge-1
    ownerReferences:
    - {apiVersion: netsteward.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: ClusterFirewall,
      name: web, uid: 5a389a77-c94b-4fef-ab96-833c6e4c719a}
    uid: 4794c9b8-fd5e-4381-838e-b5c5056c9d94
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
  status: {observedGeneration: -1}
- apiVersion: v1
  kind: Node
  metadata:
    name: db-1
    uid: 1216ee0a-ee20-46be-899f-20cae085a163
    creationTimestamp: '2026-12-25T20:57:07Z'
    labels: {role: db}
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-25T20:57:07Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:role: {}
  spec:
    taints:
    - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
  status:
    daemonEndpoints:
      kubeletEndpoint: {Port: 0}
    nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
      kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
- apiVersion: v1
  kind: Node
  metadata:
    name: edge-1
    uid: 1a32a768-c1ba-4cb8-97ac-9acd7fb33fd4
    creationTimestamp: '2026-12-25T20:57:07Z'
    labels: {role: edge}
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-25T20:57:07Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:role: {}
  spec:
    taints:
    - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
  status:
    daemonEndpoints:
      kubeletEndpoint: {Port: 0}
    nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
      kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
- apiVersion: v1
  kind: Service
  metadata:
    name: kube-dns
    namespace: kube-system
    uid: c70eda41-dacf-4429-813d-627ba5fd5ad9
    creationTimestamp: '2026-12-25T20:57:08Z'
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
    uid: b8ed7164-44fb-4161-993a-d0ebaf2168d4
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: kube-dns-upstream}
    annotations: {netsteward.dev/applied: d03ace75f7be5bc2}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 21f36593-59a6-4ea8-ad45-8c354536530e,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:k8s-app: {}
          f:ownerReferences:
            k:{"uid":"21f36593-59a6-4ea8-ad45-8c354536530e"}: {}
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
    clusterIP: 10.103.206.217
    clusterIPs: [10.103.206.217]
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
    uid: 27ec8e2f-e6f6-4c42-93c1-09846ae2f91f
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {netsteward.dev/applied: a91d270fc4536ef0, prometheus.io/port: '9253', prometheus.io/scrape: 'true'}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 21f36593-59a6-4ea8-ad45-8c354536530e,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
            k:{"uid":"21f36593-59a6-4ea8-ad45-8c354536530e"}: {}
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
    uid: 20172e19-3871-433b-a3fa-74d9d3668092
    creationTimestamp: '2026-12-25T20:57:07Z'
    labels: {netbird.io/forwarder-router-name: office}
    annotations: {netsteward.dev/allowed-namespaces: team}
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-25T20:57:07Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:netsteward.dev/allowed-namespaces: {}
          f:labels:
            .: {}
            f:netbird.io/forwarder-router-name: {}
        f:spec:
          f:clusterIP: {}
          f:internalTrafficPolicy: {}
          f:sessionAffinity: {}
          f:type: {}
  spec:
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4, IPv6]
    ipFamilyPolicy: RequireDualStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: api
    namespace: team
    uid: af7ef831-abca-4cc4-aa33-8aaca70fab29
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: f10ea82af23eeb84}
    ownerReferences:
    - {apiVersion: netbird.io/v1alpha1, kind: NetworkEgress, name: api, uid: 28e7f74a-52e3-4618-acf9-7f80c965e247,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"28e7f74a-52e3-4618-acf9-7f80c965e247"}: {}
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
    clusterIP: 10.107.168.146
    clusterIPs: [10.107.168.146]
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
    uid: 6d53ca85-12e5-404a-8780-01f8db8d6c21
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: 838e40f11338422d}
    ownerReferences:
    - {apiVersion: netbird.io/v1alpha1, kind: NetworkEgress, name: db, uid: be946d68-0b22-4cdc-86b5-c620332130fe,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"be946d68-0b22-4cdc-86b5-c620332130fe"}: {}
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
    clusterIP: 10.96.35.122
    clusterIPs: [10.96.35.122]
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
    uid: 11ad9f12-18ec-424c-913a-c0845c5a639f
    creationTimestamp: '2026-12-25T20:57:07Z'
    labels: {netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: c4b802a917052e5f}
    ownerReferences:
    - {apiVersion: netbird.io/v1alpha1, kind: NetworkEgress, name: gone, uid: 16e4980c-7fb3-430f-a202-85241ab3512e,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:07Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:netsteward.dev/applied: {}
          f:labels:
            f:netbird.io/egress-router-name: {}
            f:netbird.io/egress-router-namespace: {}
          f:ownerReferences:
            k:{"uid":"16e4980c-7fb3-430f-a202-85241ab3512e"}: {}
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
    clusterIP: 10.108.126.128
    clusterIPs: [10.108.126.128]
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
    uid: b024d2e9-952b-42d3-8ca1-5b530aeb2f56
    generation: 1
    creationTimestamp: '2026-12-25T20:57:07Z'
    labels: {kubernetes.io/service-name: networkrouter-office-forwarder}
    managedFields:
    - manager: test
      operation: Apply
      apiVersion: discovery.k8s.io/v1
      time: '2026-12-25T20:57:07Z'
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
    uid: 478a7c61-3d80-4740-98a3-89120d493228
    generation: 1
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {endpointslice.kubernetes.io/managed-by: netbird-operator.netbird.io, kubernetes.io/service-name: api,
      netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: be1e43f65f680d88, netsteward.dev/rules: '[{"protocol":"TCP","port":10003,"dest":"[2001:db8::5]:443"}]'}
    ownerReferences:
    - {apiVersion: v1, kind: Service, name: api, uid: af7ef831-abca-4cc4-aa33-8aaca70fab29, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: discovery.k8s.io/v1
      time: '2026-12-25T20:57:08Z'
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
            k:{"uid":"af7ef831-abca-4cc4-aa33-8aaca70fab29"}: {}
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
    uid: b7ff77ac-634e-48d2-ac09-7c8cb2582a1c
    generation: 1
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {endpointslice.kubernetes.io/managed-by: netbird-operator.netbird.io, kubernetes.io/service-name: db,
      netbird.io/egress-router-name: office, netbird.io/egress-router-namespace: routers}
    annotations: {netsteward.dev/applied: 842af6b47ae0240b, netsteward.dev/rules: '[{"protocol":"UDP","port":10002,"dest":"db.example.com:53"},{"protocol":"TCP","port":10001,"dest":"db.example.com:5432"}]'}
    ownerReferences:
    - {apiVersion: v1, kind: Service, name: db, uid: 6d53ca85-12e5-404a-8780-01f8db8d6c21, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: discovery.k8s.io/v1
      time: '2026-12-25T20:57:08Z'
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
            k:{"uid":"6d53ca85-12e5-404a-8780-01f8db8d6c21"}: {}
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
    uid: 29dc3f2b-e6e0-46b0-ac70-a92a80702fce
    creationTimestamp: '2026-12-25T20:57:08Z'
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
    uid: cabb405c-431d-4391-828e-193d154171f1
    creationTimestamp: '2026-12-25T20:57:08Z'
    managedFields:
    - manager: python-requests
      operation: Update
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
    uid: 0a81bf81-e23d-4df6-b2f9-c385753b99f4
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {netsteward.dev/applied: 094286ff2769cf5a}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 21f36593-59a6-4ea8-ad45-8c354536530e,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
            k:{"uid":"21f36593-59a6-4ea8-ad45-8c354536530e"}: {}
  data: {Corefile: "cluster.local:53 {\n    bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n  \
      \  loop\n    prometheus :9253\n    cache {\n        success 9984 30\n        denial 9984 5\n   \
      \ }\n    forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }\n    health 169.254.20.10:8080\n\
      }\nin-addr.arpa:53 {\n    bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n    loop\n    prometheus\
      \ :9253\n    cache 30\n    forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }\n}\nip6.arpa:53\
      \ {\n    bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n    loop\n    prometheus :9253\n\
      \    cache 30\n    forward . __PILLAR__CLUSTER__DNS__ {\n        force_tcp\n    }\n}\n.:53 {\n \
      \   bind 169.254.20.10 10.96.0.10\n    errors\n    reload\n    loop\n    prometheus :9253\n    cache\
      \ 30\n    forward . __PILLAR__UPSTREAM__SERVERS__\n}\n"}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: netsteward-dnsconfig
    namespace: netsteward-system
    uid: d4c6e876-63db-4ec4-a7da-9d5955d23ebb
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {app.kubernetes.io/managed-by: netsteward}
    annotations: {netsteward.dev/format: '1', netsteward.dev/in-place-of: '317', netsteward.dev/source: kube-system/kube-dns,
      netsteward.dev/source-version: '294'}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
      time: '2026-12-25T20:57:08Z'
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
    uid: 7470d31b-e844-4b11-a8f1-e4d79a1ae711
    creationTimestamp: '2026-12-25T20:57:07Z'
    labels: {netsteward.dev/egress-rules: 'true'}
    annotations: {netsteward.dev/applied: a0b977ea5e08cd90, netsteward.dev/freed-ports: '10000'}
    ownerReferences:
    - {apiVersion: v1, kind: Service, name: networkrouter-office-forwarder, uid: 20172e19-3871-433b-a3fa-74d9d3668092,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
            k:{"uid":"20172e19-3871-433b-a3fa-74d9d3668092"}: {}
  data: {rules.json: '[{"protocol":"TCP","port":10003,"dest":"[2001:db8::5]:443"},{"protocol":"UDP","port":10002,"dest":"db.example.com:53"},{"protocol":"TCP","port":10001,"dest":"db.example.com:5432"}]'}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: node-local-dns
    namespace: kube-system
    uid: 37162760-2113-4039-9a0d-a0e51a5e91b4
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {netsteward.dev/applied: 732ce8073cbc0af0}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 21f36593-59a6-4ea8-ad45-8c354536530e,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: v1
      time: '2026-12-25T20:57:08Z'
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
            k:{"uid":"21f36593-59a6-4ea8-ad45-8c354536530e"}: {}
  automountServiceAccountToken: false
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: node-local-dns
    namespace: kube-system
    uid: 467adf50-74a5-4b96-9b36-55d4b5bdaa82
    generation: 1
    creationTimestamp: '2026-12-25T20:57:08Z'
    labels: {app.kubernetes.io/managed-by: netsteward, k8s-app: node-local-dns}
    annotations: {deprecated.daemonset.template.generation: '1', netsteward.dev/applied: 95e1b1251f2057f8,
      netsteward.dev/spec: b529f9eb9de16c63}
    ownerReferences:
    - {apiVersion: addons.x-k8s.io/v1alpha1, kind: NodeLocalDNS, name: default, uid: 21f36593-59a6-4ea8-ad45-8c354536530e,
      controller: true, blockOwnerDeletion: true}
    managedFields:
    - manager: netsteward
      operation: Apply
      apiVersion: apps/v1
      time: '2026-12-25T20:57:08Z'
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
            k:{"uid":"21f36593-59a6-4ea8-ad45-8c354536530e"}: {}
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
        annotations: {netsteward.dev/upstream-address: 10.103.206.217, prometheus.io/port: '9253', prometheus.io/scrape: 'true'}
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
