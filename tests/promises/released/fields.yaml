# Recorded from the last release by `python -m tests.promises`. Do not edit.
clusterdnspolicies.netsteward.dev/v1alpha1:
  .metadata: {type: object}
  .spec: {type: object, required: true}
  .spec.priority: {type: integer, default: '100', minimum: -1000000, maximum: 1000000}
  .spec.rules: {type: array, maxItems: 2000}
  .spec.rules[]: {type: object}
  .spec.rules[].name: {type: string, maxLength: 63, required: true}
  .spec.rules[].match: {type: object, required: true}
  .spec.rules[].match.names: {type: array, minItems: 1, maxItems: 10000}
  .spec.rules[].match.names[]: {type: string, maxLength: 254}
  .spec.rules[].match.domains: {type: array, minItems: 1, maxItems: 10000}
  .spec.rules[].match.domains[]: {type: string, maxLength: 254}
  .spec.rules[].match.regex: {type: string, minLength: 1, maxLength: 512}
  .spec.rules[].match.types: {type: array, minItems: 1, maxItems: 64}
  .spec.rules[].match.types[]: {type: string, maxLength: 16}
  .spec.rules[].match.namespaces: {type: array, minItems: 1, maxItems: 10000}
  .spec.rules[].match.namespaces[]: {type: string, maxLength: 63}
  .spec.rules[].match.sources: {type: array, minItems: 1, maxItems: 10000}
  .spec.rules[].match.sources[]: {type: string, maxLength: 49}
  .spec.rules[].match.exceptDomains: {type: array, minItems: 1, maxItems: 10000}
  .spec.rules[].match.exceptDomains[]: {type: string, maxLength: 254}
  .spec.rules[].match.exceptTypes: {type: array, minItems: 1, maxItems: 64}
  .spec.rules[].match.exceptTypes[]: {type: string, maxLength: 16}
  .spec.rules[].match.exceptSources: {type: array, minItems: 1, maxItems: 10000}
  .spec.rules[].match.exceptSources[]: {type: string, maxLength: 49}
  .spec.rules[].pass: {type: object}
  .spec.rules[].rewrite: {type: object}
  .spec.rules[].rewrite.to: {type: string, maxLength: 254, required: true}
  .spec.rules[].rewrite.once: {type: boolean, default: 'false'}
  .spec.rules[].answer: {type: object}
  .spec.rules[].answer.rcode: {type: string, default: '"NOERROR"', choices: NOERROR NXDOMAIN REFUSED SERVFAIL}
  .spec.rules[].answer.ttl: {type: integer, default: '30', minimum: 0, maximum: 604800}
  .spec.rules[].answer.records: {type: array, maxItems: 256}
  .spec.rules[].answer.records[]: {type: object}
  .spec.rules[].answer.records[].type: {type: string, maxLength: 16, required: true}
  .spec.rules[].answer.records[].value: {type: string, maxLength: 4096, required: true}
  .spec.rules[].zone: {type: object}
  .spec.rules[].zone.file: {type: string, minLength: 1, maxLength: 262144, required: true}
  .spec.rules[].forward: {type: object}
  .spec.rules[].forward.servers: {type: array, minItems: 1, maxItems: 15}
  .spec.rules[].forward.servers[]: {type: string, maxLength: 80}
  .spec.rules[].forward.transport: {type: string, default: '"UDP"', choices: UDP TCP TLS}
  .spec.rules[].forward.tls: {type: object}
  .spec.rules[].forward.tls.serverName: {type: string, maxLength: 253}
  .spec.rules[].forward.tls.caBundle: {type: string, maxLength: 65536}
  .spec.rules[].forward.order: {type: string, default: '"Sequential"', choices: Sequential Random RoundRobin}
  .spec.rules[].forward.maxTTL: {type: integer, minimum: 0, maximum: 86400}
  .spec.rules[].forward.maxDenialTTL: {type: integer, minimum: 0, maximum: 86400}
  .spec.rules[].dns64: {type: object}
  .spec.rules[].dns64.prefix: {type: string, default: '"64:ff9b::/96"', maxLength: 49}
  .spec.rules[].dns64.translateAll: {type: boolean, default: 'false'}
  .status: {type: object, default: '{"observedGeneration": -1}'}
  .status.observedGeneration: {type: integer, default: '-1'}
  .status.conditions: {type: array}
  .status.conditions[]: {type: object}
  .status.conditions[].type: {type: string, maxLength: 316, required: true}
  .status.conditions[].status: {type: string, choices: True False Unknown, required: true}
  .status.conditions[].reason: {type: string, maxLength: 1024, required: true}
  .status.conditions[].message: {type: string, maxLength: 32768, required: true}
  .status.conditions[].lastTransitionTime: {type: string}
  .status.conditions[].observedGeneration: {type: integer}
  .status.lastHandledReconcileAt: {type: string}
  .status.lastGood: {type: object}
  .status.lastGood.generation: {type: integer, required: true}
  .status.lastGood.spec: {type: string, required: true}
  .apiVersion: {type: string}
  .kind: {type: string}
networkegresses.netbird.io/v1alpha1:
  .metadata: {type: object}
  .spec: {type: object, required: true}
  .spec.networkRouterRef: {type: object, required: true}
  .spec.networkRouterRef.name: {type: string, maxLength: 63, required: true}
  .spec.networkRouterRef.namespace: {type: string, maxLength: 63, required: true}
  .spec.target: {type: object, required: true}
  .spec.target.ip: {type: object}
  .spec.target.ip.address: {type: string, maxLength: 45, required: true}
  .spec.target.fqdn: {type: object}
  .spec.target.fqdn.hostname: {type: string, maxLength: 253, required: true}
  .spec.ports: {type: array, minItems: 1, maxItems: 100, required: true}
  .spec.ports[]: {type: object}
  .spec.ports[].name: {type: string, maxLength: 15, required: true}
  .spec.ports[].port: {type: integer, minimum: 1, maximum: 65535, required: true}
  .spec.ports[].protocol: {type: string, default: '"TCP"', choices: TCP UDP}
  .status: {type: object, default: '{"observedGeneration": -1}'}
  .status.observedGeneration: {type: integer, default: '-1'}
  .status.conditions: {type: array}
  .status.conditions[]: {type: object}
  .status.conditions[].type: {type: string, maxLength: 316, required: true}
  .status.conditions[].status: {type: string, choices: True False Unknown, required: true}
  .status.conditions[].reason: {type: string, maxLength: 1024, required: true}
  .status.conditions[].message: {type: string, maxLength: 32768, required: true}
  .status.conditions[].lastTransitionTime: {type: string}
  .status.conditions[].observedGeneration: {type: integer}
  .status.lastHandledReconcileAt: {type: string}
  .status.ports: {type: array}
  .status.ports[]: {type: object}
  .status.ports[].name: {type: string, required: true}
  .status.ports[].port: {type: integer, required: true}
  .status.ports[].protocol: {type: string, choices: TCP UDP, required: true}
  .status.ports[].forwarderPort: {type: integer, required: true}
  .status.ports[].dest: {type: string, required: true}
  .apiVersion: {type: string}
  .kind: {type: string}
clusterfirewalls.netsteward.dev/v1alpha1:
  .metadata: {type: object}
  .spec: {type: object, required: true}
  .spec.priority: {type: integer, default: '100', minimum: -1000000, maximum: 1000000}
  .spec.mode: {type: string, default: '"Enforce"', choices: Enforce Audit}
  .spec.suspend: {type: boolean, default: 'false'}
  .spec.clusterRules: {type: array, maxItems: 1000}
  .spec.clusterRules[]: {type: object}
  .spec.clusterRules[].name: {type: string, maxLength: 63, required: true}
  .spec.clusterRules[].action: {type: string, choices: Allow Deny Reject, required: true}
  .spec.clusterRules[].direction: {type: string, default: '"Ingress"', choices: Ingress Egress}
  .spec.clusterRules[].protocol: {type: string, default: '"Any"', choices: TCP UDP SCTP ICMP ICMPv6 Any
      IPIP GRE ESP AH VRRP OSPF IGMP}
  .spec.clusterRules[].ports: {type: array, maxItems: 256}
  .spec.clusterRules[].ports[]: {minimum: 1, maximum: 65535}
  .spec.clusterRules[].sources: {type: array, maxItems: 20000}
  .spec.clusterRules[].sources[]: {type: string, maxLength: 49}
  .spec.clusterRules[].destinations: {type: array, maxItems: 20000}
  .spec.clusterRules[].destinations[]: {type: string, maxLength: 49}
  .spec.clusterRules[].interfaces: {type: array, maxItems: 64}
  .spec.clusterRules[].interfaces[]: {type: string}
  .spec.clusterRules[].nodeSelector: {type: object, maxProperties: 32}
  .spec.clusterRules[].nodeSelector[]: {type: string, default: '""', maxLength: 63}
  .spec.clusterRules[].sourceSets: {type: array, maxItems: 8}
  .spec.clusterRules[].sourceSets[]: {type: string, maxLength: 253}
  .spec.clusterRules[].destinationSets: {type: array, maxItems: 8}
  .spec.clusterRules[].destinationSets[]: {type: string, maxLength: 253}
  .spec.clusterRules[].protocolNumber: {type: integer, minimum: 0, maximum: 255}
  .spec.clusterRules[].icmpTypes: {type: array, maxItems: 32}
  .spec.clusterRules[].icmpTypes[]: {type: integer, minimum: 0, maximum: 255}
  .spec.clusterRules[].log: {type: boolean}
  .spec.nodeSelector: {type: object}
  .spec.nodeSelector.matchLabels: {type: object, maxProperties: 32}
  .spec.nodeSelector.matchLabels[]: {type: string, default: '""', maxLength: 63}
  .spec.nodeSelector.matchExpressions: {type: array, maxItems: 32}
  .spec.nodeSelector.matchExpressions[]: {type: object}
  .spec.nodeSelector.matchExpressions[].key: {type: string, maxLength: 317, required: true}
  .spec.nodeSelector.matchExpressions[].operator: {type: string, choices: In NotIn Exists DoesNotExist,
    required: true}
  .spec.nodeSelector.matchExpressions[].values: {type: array, maxItems: 256}
  .spec.nodeSelector.matchExpressions[].values[]: {type: string, maxLength: 63}
  .spec.rollout: {type: object}
  .spec.rollout.steps: {type: array, minItems: 1, maxItems: 16, required: true}
  .spec.rollout.steps[]: {minimum: 1}
  .spec.rollout.pause: {type: string, default: '"1m"', maxLength: 24}
  .status: {type: object, default: '{"observedGeneration": -1}'}
  .status.observedGeneration: {type: integer, default: '-1'}
  .status.conditions: {type: array}
  .status.conditions[]: {type: object}
  .status.conditions[].type: {type: string, maxLength: 316, required: true}
  .status.conditions[].status: {type: string, choices: True False Unknown, required: true}
  .status.conditions[].reason: {type: string, maxLength: 1024, required: true}
  .status.conditions[].message: {type: string, maxLength: 32768, required: true}
  .status.conditions[].lastTransitionTime: {type: string}
  .status.conditions[].observedGeneration: {type: integer}
  .status.lastHandledReconcileAt: {type: string}
  .status.inventory: {type: object}
  .status.inventory.entries: {type: array, required: true}
  .status.inventory.entries[]: {type: object}
  .status.inventory.entries[].id: {type: string, required: true}
  .status.inventory.entries[].v: {type: string, required: true}
  .status.inventory.total: {type: integer}
  .status.nodes: {type: object}
  .status.nodes.matched: {type: integer, required: true}
  .status.nodes.enforced: {type: integer, required: true}
  .status.revision: {type: string}
  .status.rollout: {type: object}
  .status.rollout.revision: {type: string, required: true}
  .status.rollout.step: {type: integer, required: true}
  .status.rollout.nodes: {type: integer, required: true}
  .status.rollout.healthySince: {type: string}
  .status.rollout.halted: {type: string}
  .status.rollout.progress: {type: string}
  .status.usage: {type: object}
  .status.usage.firewalls: {type: integer, default: '0'}
  .status.usage.rules: {type: integer, default: '0'}
  .status.usage.entries: {type: integer, default: '0'}
  .status.usage.nodeFirewalls: {type: integer, default: '0'}
  .status.usage.rulesOnNodes: {type: integer, default: '0'}
  .status.usage.bytesOnNodes: {type: integer, default: '0'}
  .apiVersion: {type: string}
  .kind: {type: string}
nodefirewalls.netsteward.dev/v1alpha1:
  .metadata: {type: object}
  .spec: {type: object, required: true}
  .spec.nodeName: {type: string, minLength: 1, maxLength: 253, required: true}
  .spec.priority: {type: integer, default: '100', minimum: -1000000, maximum: 1000000}
  .spec.mode: {type: string, default: '"Enforce"', choices: Enforce Audit}
  .spec.rules: {type: array, maxItems: 1001}
  .spec.rules[]: {type: object}
  .spec.rules[].name: {type: string, maxLength: 63, required: true}
  .spec.rules[].action: {type: string, choices: Allow Deny Reject, required: true}
  .spec.rules[].direction: {type: string, default: '"Ingress"', choices: Ingress Egress}
  .spec.rules[].protocol: {type: string, default: '"Any"', choices: TCP UDP SCTP ICMP ICMPv6 Any IPIP
      GRE ESP AH VRRP OSPF IGMP}
  .spec.rules[].ports: {type: array, maxItems: 256}
  .spec.rules[].ports[]: {minimum: 1, maximum: 65535}
  .spec.rules[].sources: {type: array, maxItems: 20000}
  .spec.rules[].sources[]: {type: string, maxLength: 49}
  .spec.rules[].destinations: {type: array, maxItems: 20000}
  .spec.rules[].destinations[]: {type: string, maxLength: 49}
  .spec.rules[].interfaces: {type: array, maxItems: 64}
  .spec.rules[].interfaces[]: {type: string}
  .spec.rules[].sourceSets: {type: array, maxItems: 8}
  .spec.rules[].sourceSets[]: {type: string, maxLength: 253}
  .spec.rules[].destinationSets: {type: array, maxItems: 8}
  .spec.rules[].destinationSets[]: {type: string, maxLength: 253}
  .spec.rules[].protocolNumber: {type: integer, minimum: 0, maximum: 255}
  .spec.rules[].icmpTypes: {type: array, maxItems: 32}
  .spec.rules[].icmpTypes[]: {type: integer, minimum: 0, maximum: 255}
  .spec.rules[].log: {type: boolean}
  .status: {type: object, default: '{"observedGeneration": -1}'}
  .status.observedGeneration: {type: integer, default: '-1'}
  .status.conditions: {type: array}
  .status.conditions[]: {type: object}
  .status.conditions[].type: {type: string, maxLength: 316, required: true}
  .status.conditions[].status: {type: string, choices: True False Unknown, required: true}
  .status.conditions[].reason: {type: string, maxLength: 1024, required: true}
  .status.conditions[].message: {type: string, maxLength: 32768, required: true}
  .status.conditions[].lastTransitionTime: {type: string}
  .status.conditions[].observedGeneration: {type: integer}
  .status.lastHandledReconcileAt: {type: string}
  .status.overriddenRules: {type: array}
  .status.overriddenRules[]: {type: string}
  .status.agent: {type: object}
  .status.agent.bootID: {type: string, maxLength: 64}
  .status.agent.pod: {type: object}
  .status.agent.pod.namespace: {type: string, maxLength: 63, required: true}
  .status.agent.pod.name: {type: string, maxLength: 253, required: true}
  .status.agent.pod.uid: {type: string, maxLength: 64}
  .status.agent.rulesVersion: {type: integer, default: '1'}
  .apiVersion: {type: string}
  .kind: {type: string}
addresssets.netsteward.dev/v1alpha1:
  .metadata: {type: object}
  .spec: {type: object, required: true}
  .spec.addresses: {type: array, maxItems: 10000}
  .spec.addresses[]: {type: string, maxLength: 49}
  .spec.nodes: {type: object}
  .spec.nodes.selector: {type: object}
  .spec.nodes.selector.matchLabels: {type: object, maxProperties: 32}
  .spec.nodes.selector.matchLabels[]: {type: string, default: '""', maxLength: 63}
  .spec.nodes.selector.matchExpressions: {type: array, maxItems: 32}
  .spec.nodes.selector.matchExpressions[]: {type: object}
  .spec.nodes.selector.matchExpressions[].key: {type: string, maxLength: 317, required: true}
  .spec.nodes.selector.matchExpressions[].operator: {type: string, choices: In NotIn Exists DoesNotExist,
    required: true}
  .spec.nodes.selector.matchExpressions[].values: {type: array, maxItems: 256}
  .spec.nodes.selector.matchExpressions[].values[]: {type: string, maxLength: 63}
  .spec.nodes.types: {type: array, default: '["InternalIP"]', minItems: 1, maxItems: 3}
  .spec.nodes.types[]: {type: string, choices: InternalIP ExternalIP PodCIDR}
  .status: {type: object, default: '{"observedGeneration": -1}'}
  .status.observedGeneration: {type: integer, default: '-1'}
  .status.conditions: {type: array}
  .status.conditions[]: {type: object}
  .status.conditions[].type: {type: string, maxLength: 316, required: true}
  .status.conditions[].status: {type: string, choices: True False Unknown, required: true}
  .status.conditions[].reason: {type: string, maxLength: 1024, required: true}
  .status.conditions[].message: {type: string, maxLength: 32768, required: true}
  .status.conditions[].lastTransitionTime: {type: string}
  .status.conditions[].observedGeneration: {type: integer}
  .status.lastHandledReconcileAt: {type: string}
  .status.addresses: {type: array}
  .status.addresses[]: {type: string}
  .status.size: {type: integer}
  .apiVersion: {type: string}
  .kind: {type: string}
nodelocaldns.addons.x-k8s.io/v1alpha1:
  .metadata: {type: object}
  .spec: {type: object}
  .spec.version: {type: string, maxLength: 63}
  .spec.channel: {type: string, maxLength: 63}
  .spec.image: {type: string, maxLength: 512}
  .spec.dnsDomain: {type: string, maxLength: 253}
  .spec.dnsIP: {type: string, maxLength: 45}
  .spec.clusterIP: {type: string, maxLength: 45}
  .spec.kubeProxyMode: {type: string, choices: iptables nftables ipvs}
  .spec.healthPort: {type: integer, minimum: 1, maximum: 65535}
  .spec.forwardAll: {type: boolean}
  .spec.patches: {type: array, maxItems: 64}
  .spec.patches[]: {type: object}
  .spec.secondaryDNSIP: {type: string, maxLength: 45}
  .status: {type: object, default: '{"observedGeneration": -1}'}
  .status.observedGeneration: {type: integer, default: '-1'}
  .status.conditions: {type: array}
  .status.conditions[]: {type: object}
  .status.conditions[].type: {type: string, maxLength: 316, required: true}
  .status.conditions[].status: {type: string, choices: True False Unknown, required: true}
  .status.conditions[].reason: {type: string, maxLength: 1024, required: true}
  .status.conditions[].message: {type: string, maxLength: 32768, required: true}
  .status.conditions[].lastTransitionTime: {type: string}
  .status.conditions[].observedGeneration: {type: integer}
  .status.lastHandledReconcileAt: {type: string}
  .status.healthy: {type: boolean}
  .status.errors: {type: array}
  .status.errors[]: {type: string}
  .status.warnings: {type: array}
  .status.warnings[]: {type: string}
  .status.detected: {type: object}
  .status.detected.image: {type: object}
  .status.detected.image.value: {type: string, required: true}
  .status.detected.image.source: {type: string, required: true}
  .status.detected.dnsDomain: {type: object}
  .status.detected.dnsDomain.value: {type: string, required: true}
  .status.detected.dnsDomain.source: {type: string, required: true}
  .status.detected.dnsIP: {type: object}
  .status.detected.dnsIP.value: {type: string, required: true}
  .status.detected.dnsIP.source: {type: string, required: true}
  .status.detected.clusterIP: {type: object}
  .status.detected.clusterIP.value: {type: string, required: true}
  .status.detected.clusterIP.source: {type: string, required: true}
  .status.detected.kubeProxyMode: {type: object}
  .status.detected.kubeProxyMode.value: {type: string, required: true}
  .status.detected.kubeProxyMode.source: {type: string, required: true}
  .apiVersion: {type: string}
  .kind: {type: string}
