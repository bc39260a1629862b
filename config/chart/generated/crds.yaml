# Generated for the chart by `make generate`. Do not edit.
items:
- when:
  - controller:dns: 'true'
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: clusterdnspolicies.netsteward.dev
      annotations:
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
      labels:
        app.kubernetes.io/name: netsteward
    spec:
      group: netsteward.dev
      names:
        kind: ClusterDNSPolicy
        plural: clusterdnspolicies
        singular: clusterdnspolicy
        categories:
        - netsteward
        shortNames:
        - cdp
      scope: Cluster
      versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
        - name: Priority
          type: integer
          jsonPath: .spec.priority
        - name: Mode
          type: string
          jsonPath: .spec.mode
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata:
                type: object
              spec:
                type: object
                properties:
                  priority:
                    type: integer
                    description: 'Order between policies: lower first, then by name.'
                    minimum: -1000000
                    maximum: 1000000
                    default: 100
                  mode:
                    type: string
                    enum:
                    - Enforce
                    - Audit
                    description: Audit counts and shows what the rules would do, and changes no answer.
                    default: Enforce
                  rules:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          description: Names the rule in status, metrics and logs.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                        match:
                          type: object
                          properties:
                            names:
                              type: array
                              items:
                                type: string
                                maxLength: 254
                                pattern: ^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$
                              description: Exact names, or *.NAME for every name below NAME.
                              minItems: 1
                              maxItems: 10000
                            domains:
                              type: array
                              items:
                                type: string
                                maxLength: 254
                                pattern: ^(\.|[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?)$
                              description: Each domain and all names below it. "." is every name.
                              minItems: 1
                              maxItems: 10000
                            regex:
                              type: string
                              description: An RE2 expression, searched for in the lower-case name with
                                its final dot.
                              minLength: 1
                              maxLength: 512
                              x-kubernetes-validations:
                              - rule: '''.''.matches(self) in [true, false]'
                                message: is not a valid regex
                            types:
                              type: array
                              items:
                                type: string
                                maxLength: 16
                                pattern: ^[A-Za-z][A-Za-z0-9-]*$
                              description: Record types, such as AAAA.
                              minItems: 1
                              maxItems: 64
                            namespaces:
                              type: array
                              items:
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              description: The namespace of the pod that asks.
                              minItems: 1
                              maxItems: 10000
                            sources:
                              type: array
                              items:
                                type: string
                                maxLength: 49
                                anyOf:
                                - format: cidr
                                - format: ipv4
                                - format: ipv6
                              description: Ranges of the client's address. A bare address is one host.
                              minItems: 1
                              maxItems: 10000
                            exceptDomains:
                              type: array
                              items:
                                type: string
                                maxLength: 254
                                pattern: ^(\.|[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?)$
                              description: Domains whose names the rule leaves to later rules.
                              minItems: 1
                              maxItems: 10000
                            exceptTypes:
                              type: array
                              items:
                                type: string
                                maxLength: 16
                                pattern: ^[A-Za-z][A-Za-z0-9-]*$
                              description: Types that the rule leaves to later rules.
                              minItems: 1
                              maxItems: 64
                            exceptSources:
                              type: array
                              items:
                                type: string
                                maxLength: 49
                                anyOf:
                                - format: cidr
                                - format: ipv4
                                - format: ipv6
                              description: Ranges whose clients the rule leaves to later rules.
                              minItems: 1
                              maxItems: 10000
                            aliases:
                              type: boolean
                              description: Also take these names where an upstream's CNAME leads to them.
                              default: false
                          description: 'The queries that a rule takes: those that fit every field, and
                            any one entry of a list.'
                          x-kubernetes-validations:
                          - rule: has(self.names) || has(self.domains) || has(self.types) || has(self.namespaces)
                              || has(self.sources) || (has(self.regex) && !('q.'.matches(self.regex) &&
                              'x-7.example.org.'.matches(self.regex) && '_s.z.svc.k.'.matches(self.regex)))
                            message: 'this rule would take every name; if you mean that, say domains:
                              ["."]'
                          - rule: '!has(self.aliases) || !self.aliases || has(self.names) || has(self.domains)
                              || has(self.regex)'
                            message: aliases needs names, domains or a regex
                        pass:
                          type: object
                          properties: {}
                          description: Resolves the name as if there were no policy.
                        rewrite:
                          type: object
                          properties:
                            to:
                              type: string
                              description: The whole new name. {1} is what the star or the regex's first
                                group took, and {namespace} is that of the pod that asks.
                              maxLength: 254
                              pattern: ^([A-Za-z0-9_.-]|\{([0-9]|namespace)\})+$
                            once:
                              type: boolean
                              description: No rewrite or ttl rule takes the new name.
                              default: false
                          description: Answers with the records of another name, under the name that was
                            asked.
                          required:
                          - to
                        answer:
                          type: object
                          properties:
                            rcode:
                              type: string
                              enum:
                              - NOERROR
                              - NXDOMAIN
                              - REFUSED
                              - SERVFAIL
                              description: The response code.
                              default: NOERROR
                            ttl:
                              type: integer
                              description: Seconds for which clients may keep the answer.
                              minimum: 0
                              maximum: 604800
                              default: 30
                            records:
                              type: array
                              items:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    maxLength: 16
                                    pattern: ^[A-Za-z][A-Za-z0-9-]*$
                                    description: Such as A, MX or TXT.
                                  value:
                                    type: string
                                    description: As in a zone file, with whole names. {1} is as in a rewrite.
                                    maxLength: 4096
                                description: One record, under the name that was asked.
                                required:
                                - type
                                - value
                              description: Other types get an empty answer.
                              maxItems: 256
                          description: Answers with these records, or with none. A CNAME is followed.
                          x-kubernetes-validations:
                          - rule: '!has(self.records) || size(self.records) == 0 || self.rcode == ''NOERROR'''
                            message: records need the rcode NOERROR
                        zone:
                          type: object
                          properties:
                            file:
                              type: string
                              description: The text of the file.
                              minLength: 1
                              maxLength: 262144
                          description: Answers from a zone file, whose origin is the rule's one domain.
                          required:
                          - file
                        forward:
                          type: object
                          properties:
                            servers:
                              type: array
                              items:
                                type: string
                                maxLength: 340
                              description: 'IP, IP:port or [IPv6]:port; with TLS, #NAME after it is the
                                name in its certificate. By default, those that the name has without a
                                rule.'
                              minItems: 1
                              maxItems: 15
                            transport:
                              type: string
                              enum:
                              - UDP
                              - TCP
                              - TLS
                              description: With TLS the default port is 853.
                              default: UDP
                            tls:
                              type: object
                              properties:
                                serverName:
                                  type: string
                                  description: 'The name in the certificates of servers without a #NAME.
                                    By default, the address.'
                                  maxLength: 253
                                  pattern: ^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$
                                caBundle:
                                  type: string
                                  description: Roots, as PEM text. By default, the system's.
                                  maxLength: 65536
                              description: How the servers' certificates are verified.
                            order:
                              type: string
                              enum:
                              - Sequential
                              - Random
                              - RoundRobin
                              description: Which healthy server is asked first.
                              default: Sequential
                            maxTTL:
                              type: integer
                              minimum: 0
                              maximum: 86400
                              description: The most seconds for which an answer is kept, in place of the
                                flag's.
                            maxDenialTTL:
                              type: integer
                              minimum: 0
                              maximum: 86400
                              description: The same for NXDOMAIN and empty answers.
                            exceptStubDomains:
                              type: boolean
                              description: Leave the names of a stub domain below match.domains to later
                                rules.
                              default: false
                          description: Asks these servers. It never takes the cluster's own names.
                          x-kubernetes-validations:
                          - rule: '!has(self.tls) || self.transport == ''TLS'''
                            message: 'tls needs transport: TLS'
                          - rule: has(self.servers) || (self.transport == 'UDP' && self.order == 'Sequential')
                            message: transport and order need servers
                        dns64:
                          type: object
                          properties:
                            prefix:
                              type: string
                              description: An IPv6 range of /32, /40, /48, /56, /64 or /96.
                              maxLength: 49
                              format: cidr
                              default: 64:ff9b::/96
                            translateAll:
                              type: boolean
                              description: Also where the name has AAAA records.
                              default: false
                          description: Makes AAAA records from the A records of a name that has none.
                            Later rules still apply.
                        ttl:
                          type: object
                          properties:
                            min:
                              type: integer
                              description: Lower TTLs are raised to this.
                              minimum: 0
                              maximum: 604800
                            max:
                              type: integer
                              description: Higher ones are lowered, in the cache too.
                              minimum: 0
                              maximum: 604800
                          description: Keeps the TTLs of the answer within these bounds. Later rules still
                            apply.
                          x-kubernetes-validations:
                          - rule: has(self.min) || has(self.max)
                            message: give min, max or both
                          - rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                            message: min must not be above max
                        discover:
                          type: object
                          properties:
                            kinds:
                              type: array
                              items:
                                type: string
                                enum:
                                - Ingress
                                - HTTPRoute
                                - GRPCRoute
                                - TLSRoute
                                - Service
                                - NetworkEgress
                              description: Whose names count. A Service claims those in external-dns's
                                annotation, and a NetworkEgress its target's, for the pods of its own
                                namespace.
                              minItems: 1
                              maxItems: 16
                            clusterIP:
                              type: boolean
                              description: Answer with the ClusterIP of the Service that has the balancer's
                                address.
                              default: false
                          description: Gives addresses to the names that objects claim. Other queries
                            go on to later rules.
                          required:
                          - kinds
                      description: Some queries, and exactly one action for them.
                      required:
                      - name
                      - match
                      x-kubernetes-validations:
                      - rule: '(has(self.pass) ? 1 : 0) + (has(self.rewrite) ? 1 : 0) + (has(self.answer)
                          ? 1 : 0) + (has(self.zone) ? 1 : 0) + (has(self.forward) ? 1 : 0) + (has(self.dns64)
                          ? 1 : 0) + (has(self.ttl) ? 1 : 0) + (has(self.discover) ? 1 : 0) == 1'
                        message: 'a rule needs exactly one of pass, rewrite, answer, zone, forward, dns64,
                          ttl, discover; pass is written pass: {}'
                      - rule: '!has(self.discover) || has(self.match.domains) || has(self.match.names)'
                        message: discover needs match.domains or match.names, within which objects may
                          claim names
                    description: 'In order: the first match decides.'
                    maxItems: 2000
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                description: The rules, and their place among those of other policies.
              status:
                type: object
                properties:
                  observedGeneration:
                    type: integer
                    description: The last generation that was carried out, or found invalid.
                    default: -1
                  conditions:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: The aspect, such as Ready.
                          maxLength: 316
                        status:
                          type: string
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          description: Whether it holds.
                        reason:
                          type: string
                          description: Why, as one CamelCase word.
                          maxLength: 1024
                        message:
                          type: string
                          description: Why, and what to do about it.
                          maxLength: 32768
                        lastTransitionTime:
                          type: string
                          description: When the status last changed.
                          format: date-time
                        observedGeneration:
                          type: integer
                          description: The generation that was judged.
                      description: One aspect of the resource's state.
                      required:
                      - type
                      - status
                      - reason
                      - message
                    description: Ready; also Reconciling while work remains, or Stalled if the spec must
                      change.
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - type
                  lastHandledReconcileAt:
                    type: string
                    description: The last value of the annotation reconcile.fluxcd.io/requestedAt that
                      was acted on.
                  lastGood:
                    type: object
                    properties:
                      generation:
                        type: integer
                        description: Its generation.
                      spec:
                        type: string
                        description: Its JSON, compressed with gzip, in base64.
                    description: The last accepted spec, which replicas serve while the present one is
                      held back.
                    required:
                    - generation
                    - spec
                description: Ready means that this generation is in force on every replica that serves.
                default:
                  observedGeneration: -1
              apiVersion:
                type: string
              kind:
                type: string
            description: Rules that rewrite, answer or forward the DNS queries of the cluster.
            required:
            - spec
- when:
  - controller:dns: 'true'
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: dnspolicies.netsteward.dev
      annotations:
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
      labels:
        app.kubernetes.io/name: netsteward
    spec:
      group: netsteward.dev
      names:
        kind: DNSPolicy
        plural: dnspolicies
        singular: dnspolicy
        categories:
        - netsteward
      scope: Namespaced
      versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
        - name: Priority
          type: integer
          jsonPath: .spec.priority
        - name: Mode
          type: string
          jsonPath: .spec.mode
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata:
                type: object
              spec:
                type: object
                properties:
                  priority:
                    type: integer
                    description: 'Order between policies: lower first, then by name.'
                    minimum: -1000000
                    maximum: 1000000
                    default: 100
                  mode:
                    type: string
                    enum:
                    - Enforce
                    - Audit
                    description: Audit counts and shows what the rules would do, and changes no answer.
                    default: Enforce
                  rules:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          description: Names the rule in status, metrics and logs.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                        match:
                          type: object
                          properties:
                            names:
                              type: array
                              items:
                                type: string
                                maxLength: 254
                                pattern: ^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$
                              description: Exact names, or *.NAME for every name below NAME.
                              minItems: 1
                              maxItems: 10000
                            domains:
                              type: array
                              items:
                                type: string
                                maxLength: 254
                                pattern: ^(\.|[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?)$
                              description: Each domain and all names below it. "." is every name.
                              minItems: 1
                              maxItems: 10000
                            regex:
                              type: string
                              description: An RE2 expression, searched for in the lower-case name with
                                its final dot.
                              minLength: 1
                              maxLength: 512
                              x-kubernetes-validations:
                              - rule: '''.''.matches(self) in [true, false]'
                                message: is not a valid regex
                            types:
                              type: array
                              items:
                                type: string
                                maxLength: 16
                                pattern: ^[A-Za-z][A-Za-z0-9-]*$
                              description: Record types, such as AAAA.
                              minItems: 1
                              maxItems: 64
                            namespaces:
                              type: array
                              items:
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              description: The namespace of the pod that asks.
                              minItems: 1
                              maxItems: 10000
                            sources:
                              type: array
                              items:
                                type: string
                                maxLength: 49
                                anyOf:
                                - format: cidr
                                - format: ipv4
                                - format: ipv6
                              description: Ranges of the client's address. A bare address is one host.
                              minItems: 1
                              maxItems: 10000
                            exceptDomains:
                              type: array
                              items:
                                type: string
                                maxLength: 254
                                pattern: ^(\.|[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?)$
                              description: Domains whose names the rule leaves to later rules.
                              minItems: 1
                              maxItems: 10000
                            exceptTypes:
                              type: array
                              items:
                                type: string
                                maxLength: 16
                                pattern: ^[A-Za-z][A-Za-z0-9-]*$
                              description: Types that the rule leaves to later rules.
                              minItems: 1
                              maxItems: 64
                            exceptSources:
                              type: array
                              items:
                                type: string
                                maxLength: 49
                                anyOf:
                                - format: cidr
                                - format: ipv4
                                - format: ipv6
                              description: Ranges whose clients the rule leaves to later rules.
                              minItems: 1
                              maxItems: 10000
                            aliases:
                              type: boolean
                              description: Also take these names where an upstream's CNAME leads to them.
                              default: false
                          description: 'The queries that a rule takes: those that fit every field, and
                            any one entry of a list.'
                          x-kubernetes-validations:
                          - rule: has(self.names) || has(self.domains) || has(self.types) || has(self.namespaces)
                              || has(self.sources) || (has(self.regex) && !('q.'.matches(self.regex) &&
                              'x-7.example.org.'.matches(self.regex) && '_s.z.svc.k.'.matches(self.regex)))
                            message: 'this rule would take every name; if you mean that, say domains:
                              ["."]'
                          - rule: '!has(self.aliases) || !self.aliases || has(self.names) || has(self.domains)
                              || has(self.regex)'
                            message: aliases needs names, domains or a regex
                        pass:
                          type: object
                          properties: {}
                          description: Resolves the name as if there were no policy.
                        rewrite:
                          type: object
                          properties:
                            to:
                              type: string
                              description: The whole new name. {1} is what the star or the regex's first
                                group took, and {namespace} is that of the pod that asks.
                              maxLength: 254
                              pattern: ^([A-Za-z0-9_.-]|\{([0-9]|namespace)\})+$
                            once:
                              type: boolean
                              description: No rewrite or ttl rule takes the new name.
                              default: false
                          description: Answers with the records of another name, under the name that was
                            asked.
                          required:
                          - to
                        answer:
                          type: object
                          properties:
                            rcode:
                              type: string
                              enum:
                              - NOERROR
                              - NXDOMAIN
                              - REFUSED
                              - SERVFAIL
                              description: The response code.
                              default: NOERROR
                            ttl:
                              type: integer
                              description: Seconds for which clients may keep the answer.
                              minimum: 0
                              maximum: 604800
                              default: 30
                            records:
                              type: array
                              items:
                                type: object
                                properties:
                                  type:
                                    type: string
                                    maxLength: 16
                                    pattern: ^[A-Za-z][A-Za-z0-9-]*$
                                    description: Such as A, MX or TXT.
                                  value:
                                    type: string
                                    description: As in a zone file, with whole names. {1} is as in a rewrite.
                                    maxLength: 4096
                                description: One record, under the name that was asked.
                                required:
                                - type
                                - value
                              description: Other types get an empty answer.
                              maxItems: 256
                          description: Answers with these records, or with none. A CNAME is followed.
                          x-kubernetes-validations:
                          - rule: '!has(self.records) || size(self.records) == 0 || self.rcode == ''NOERROR'''
                            message: records need the rcode NOERROR
                        zone:
                          type: object
                          properties:
                            file:
                              type: string
                              description: The text of the file.
                              minLength: 1
                              maxLength: 262144
                          description: Answers from a zone file, whose origin is the rule's one domain.
                          required:
                          - file
                      description: Some queries, and exactly one action for them. It cannot make the server
                        ask another.
                      required:
                      - name
                      - match
                      x-kubernetes-validations:
                      - rule: '(has(self.pass) ? 1 : 0) + (has(self.rewrite) ? 1 : 0) + (has(self.answer)
                          ? 1 : 0) + (has(self.zone) ? 1 : 0) == 1'
                        message: 'a rule needs exactly one of pass, rewrite, answer, zone; pass is written
                          pass: {}'
                    description: 'In order: the first match decides.'
                    maxItems: 64
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                description: The rules, and their place among those of the namespace's other policies.
              status:
                type: object
                properties:
                  observedGeneration:
                    type: integer
                    description: The last generation that was carried out, or found invalid.
                    default: -1
                  conditions:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: The aspect, such as Ready.
                          maxLength: 316
                        status:
                          type: string
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          description: Whether it holds.
                        reason:
                          type: string
                          description: Why, as one CamelCase word.
                          maxLength: 1024
                        message:
                          type: string
                          description: Why, and what to do about it.
                          maxLength: 32768
                        lastTransitionTime:
                          type: string
                          description: When the status last changed.
                          format: date-time
                        observedGeneration:
                          type: integer
                          description: The generation that was judged.
                      description: One aspect of the resource's state.
                      required:
                      - type
                      - status
                      - reason
                      - message
                    description: Ready; also Reconciling while work remains, or Stalled if the spec must
                      change.
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - type
                  lastHandledReconcileAt:
                    type: string
                    description: The last value of the annotation reconcile.fluxcd.io/requestedAt that
                      was acted on.
                  lastGood:
                    type: object
                    properties:
                      generation:
                        type: integer
                        description: Its generation.
                      spec:
                        type: string
                        description: Its JSON, compressed with gzip, in base64.
                    description: The last accepted spec, which replicas serve while the present one is
                      held back.
                    required:
                    - generation
                    - spec
                description: Ready means that this generation is in force on every replica that serves.
                default:
                  observedGeneration: -1
              apiVersion:
                type: string
              kind:
                type: string
            description: DNS rules for the pods of a namespace. Within the domains in the Namespace's
              annotation netsteward.dev/dns-domains, they are for every client. ClusterDNSPolicies come
              first.
            required:
            - spec
- when:
  - controller:egress: 'true'
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: networkegresses.netbird.io
      annotations:
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
      labels:
        app.kubernetes.io/name: netsteward
    spec:
      group: netbird.io
      names:
        kind: NetworkEgress
        plural: networkegresses
        singular: networkegress
        categories:
        - netsteward
      scope: Namespaced
      versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
        - name: Router
          type: string
          jsonPath: .spec.networkRouterRef.name
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata:
                type: object
              spec:
                type: object
                properties:
                  networkRouterRef:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The value of the label netbird.io/forwarder-router-name on the router's
                          forwarder Service.
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      namespace:
                        type: string
                        description: The forwarder Service's namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    description: The router that carries the traffic. It cannot be changed.
                    required:
                    - name
                    - namespace
                    x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: 'is immutable: make a new NetworkEgress for another router'
                  target:
                    type: object
                    properties:
                      ip:
                        type: object
                        properties:
                          address:
                            type: string
                            description: One IPv4 or IPv6 address, not a range.
                            maxLength: 45
                            anyOf:
                            - format: ipv4
                            - format: ipv6
                        description: A destination given by address.
                        required:
                        - address
                      fqdn:
                        type: object
                        properties:
                          hostname:
                            type: string
                            description: A fully qualified name, without wildcards.
                            maxLength: 253
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?\.)+[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?\.?$
                        description: A destination given by name, which the relay resolves for each connection.
                        required:
                        - hostname
                    description: Where the traffic goes, as the router sees it.
                    x-kubernetes-validations:
                    - rule: has(self.ip) != has(self.fqdn)
                      message: exactly one of ip and fqdn must be set
                  ports:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          description: The Service port's name.
                          maxLength: 15
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        port:
                          type: integer
                          description: The port's number.
                          format: int32
                          minimum: 1
                          maximum: 65535
                        protocol:
                          type: string
                          enum:
                          - TCP
                          - UDP
                          description: UDP needs `netsteward forward` as the relay.
                          default: TCP
                        targetPort:
                          type: integer
                          description: The target's port, if it is not `port`.
                          format: int32
                          minimum: 1
                          maximum: 65535
                      description: A port of the egress Service, which leads to a port of the target.
                      required:
                      - name
                      - port
                    description: The target's ports to make reachable.
                    minItems: 1
                    maxItems: 100
                    x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, a.port == b.port && a.protocol == b.protocol))
                      message: no two ports may have the same number and protocol
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                description: The destination, and the router that reaches it.
                required:
                - networkRouterRef
                - target
                - ports
              status:
                type: object
                properties:
                  observedGeneration:
                    type: integer
                    description: The last generation that was carried out, or found invalid.
                    default: -1
                  conditions:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: The aspect, such as Ready.
                          maxLength: 316
                        status:
                          type: string
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          description: Whether it holds.
                        reason:
                          type: string
                          description: Why, as one CamelCase word.
                          maxLength: 1024
                        message:
                          type: string
                          description: Why, and what to do about it.
                          maxLength: 32768
                        lastTransitionTime:
                          type: string
                          description: When the status last changed.
                          format: date-time
                        observedGeneration:
                          type: integer
                          description: The generation that was judged.
                      description: One aspect of the resource's state.
                      required:
                      - type
                      - status
                      - reason
                      - message
                    description: Ready; also Reconciling while work remains, or Stalled if the spec must
                      change.
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - type
                  lastHandledReconcileAt:
                    type: string
                    description: The last value of the annotation reconcile.fluxcd.io/requestedAt that
                      was acted on.
                  ports:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          description: The port's name.
                        port:
                          type: integer
                          description: The number that clients connect to.
                        protocol:
                          type: string
                          enum:
                          - TCP
                          - UDP
                          description: The transport protocol.
                        forwarderPort:
                          type: integer
                          description: The port that the relay listens on for it.
                        dest:
                          type: string
                          description: Where the relay sends it, as host:port.
                      description: The way that one port takes.
                      required:
                      - name
                      - port
                      - protocol
                      - forwarderPort
                      - dest
                    description: The ports that the router has a rule for.
                description: What the controller last observed.
                default:
                  observedGeneration: -1
              apiVersion:
                type: string
              kind:
                type: string
            description: A Service in the cluster that leads to a host in a NetBird network.
            required:
            - spec
            x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
              message: 'the name is also a Service''s: use at most 63 lower-case letters, digits and hyphens,
                starting with a letter'
- when:
  - controller:firewall: 'true'
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: clusterfirewalls.netsteward.dev
      annotations:
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
      labels:
        app.kubernetes.io/name: netsteward
    spec:
      group: netsteward.dev
      names:
        kind: ClusterFirewall
        plural: clusterfirewalls
        singular: clusterfirewall
        categories:
        - netsteward
        shortNames:
        - cfw
      scope: Cluster
      versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
        - name: Mode
          type: string
          jsonPath: .spec.mode
        - name: Nodes
          type: integer
          jsonPath: .status.nodes.matched
        - name: Enforced
          type: integer
          jsonPath: .status.nodes.enforced
        - name: Rollout
          type: string
          jsonPath: .status.rollout.progress
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata:
                type: object
              spec:
                type: object
                properties:
                  priority:
                    type: integer
                    description: 'Order between firewalls: lower first, then by name.'
                    minimum: -1000000
                    maximum: 1000000
                    default: 100
                  mode:
                    type: string
                    enum:
                    - Enforce
                    - Audit
                    description: Audit counts and logs, and drops nothing.
                    default: Enforce
                  suspend:
                    type: boolean
                    description: Leave the NodeFirewalls as they are until unset.
                    default: false
                  clusterRules:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          description: Names the rule in status, metrics and logs.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                        action:
                          type: string
                          enum:
                          - Allow
                          - Deny
                          - Reject
                          description: Deny drops in silence; Reject tells the sender.
                        direction:
                          type: string
                          enum:
                          - Ingress
                          - Egress
                          description: To the node, or from it.
                          default: Ingress
                        protocol:
                          type: string
                          enum:
                          - TCP
                          - UDP
                          - SCTP
                          - ICMP
                          - ICMPv6
                          - Any
                          - IPIP
                          - GRE
                          - ESP
                          - AH
                          - VRRP
                          - OSPF
                          - IGMP
                          description: The protocol that IP carries.
                          default: Any
                        ports:
                          type: array
                          items:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            minimum: 1
                            maximum: 65535
                            pattern: ^([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                          description: Destination ports, such as 22 or "8000-8100". Need TCP, UDP or
                            SCTP.
                          maxItems: 256
                        sources:
                          type: array
                          items:
                            type: string
                            maxLength: 49
                            anyOf:
                            - format: cidr
                            - format: ipv4
                            - format: ipv6
                          description: Source ranges. A bare address is one host.
                          maxItems: 20000
                        destinations:
                          type: array
                          items:
                            type: string
                            maxLength: 49
                            anyOf:
                            - format: cidr
                            - format: ipv4
                            - format: ipv6
                          description: Destination ranges. A bare address is one host.
                          maxItems: 20000
                        interfaces:
                          type: array
                          items:
                            type: string
                            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$|^[A-Za-z0-9_][A-Za-z0-9_.-]{0,13}[*]$|^needs
                              a newer netsteward agent$
                          description: The interfaces that packets enter or leave by. "cali*" is a prefix.
                          maxItems: 64
                        sourceSets:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          description: AddressSets that add to sources.
                          maxItems: 8
                        destinationSets:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          description: AddressSets that add to destinations.
                          maxItems: 8
                        protocolNumber:
                          type: integer
                          minimum: 0
                          maximum: 255
                          description: An IP protocol that `protocol` has no name for.
                        icmpTypes:
                          type: array
                          items:
                            type: integer
                            minimum: 0
                            maximum: 255
                          description: Such as 8, for ping. Need ICMP or ICMPv6.
                          maxItems: 32
                        log:
                          type: boolean
                          description: Write matches to the kernel's log, at a limited rate.
                        destinationNames:
                          type: array
                          items:
                            type: string
                            maxLength: 254
                            pattern: ^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$
                          description: DNS names whose addresses add to destinations. "*.example.com"
                            is every name below.
                          minItems: 1
                          maxItems: 256
                        pods:
                          type: object
                          properties:
                            namespaceSelector:
                              type: object
                              properties:
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                    maxLength: 63
                                    default: ''
                                  description: Labels that must all be present and equal.
                                  maxProperties: 32
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                        description: The label.
                                        maxLength: 317
                                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                      operator:
                                        type: string
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        description: NotIn also holds where the label is absent.
                                      values:
                                        type: array
                                        items:
                                          type: string
                                          maxLength: 63
                                        description: For In and NotIn.
                                        maxItems: 256
                                    description: A test of one label.
                                    required:
                                    - key
                                    - operator
                                    x-kubernetes-validations:
                                    - rule: (has(self.values) && size(self.values) > 0) == (self.operator
                                        in ['In', 'NotIn'])
                                      message: In and NotIn need values; Exists and DoesNotExist take
                                        none
                                  description: Tests that must all hold.
                                  maxItems: 32
                              description: Selects what passes every test. An empty selector selects everything.
                            podSelector:
                              type: object
                              properties:
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                    maxLength: 63
                                    default: ''
                                  description: Labels that must all be present and equal.
                                  maxProperties: 32
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                        description: The label.
                                        maxLength: 317
                                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                      operator:
                                        type: string
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        description: NotIn also holds where the label is absent.
                                      values:
                                        type: array
                                        items:
                                          type: string
                                          maxLength: 63
                                        description: For In and NotIn.
                                        maxItems: 256
                                    description: A test of one label.
                                    required:
                                    - key
                                    - operator
                                    x-kubernetes-validations:
                                    - rule: (has(self.values) && size(self.values) > 0) == (self.operator
                                        in ['In', 'NotIn'])
                                      message: In and NotIn need values; Exists and DoesNotExist take
                                        none
                                  description: Tests that must all hold.
                                  maxItems: 32
                              description: Selects what passes every test. An empty selector selects everything.
                          description: Narrows the firewall's pods for this rule.
                        nodeSelector:
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                            default: ''
                          description: Labels that must all be present and equal. Empty selects all.
                          maxProperties: 32
                      description: A rule, and the nodes that it is for. An empty field matches every
                        packet.
                      required:
                      - name
                      - action
                      x-kubernetes-validations:
                      - rule: '!has(self.ports) || size(self.ports) == 0 || self.protocol in [''TCP'',
                          ''UDP'', ''SCTP'']'
                        message: ports need protocol TCP, UDP or SCTP
                      - rule: '!has(self.icmpTypes) || size(self.icmpTypes) == 0 || self.protocol in [''ICMP'',
                          ''ICMPv6'']'
                        message: icmpTypes need protocol ICMP or ICMPv6
                      - rule: '!has(self.protocolNumber) || self.protocol == ''Any'''
                        message: give protocol or protocolNumber, not both
                      - rule: '!has(self.destinationNames) || (self.action == ''Allow'' && self.direction
                          == ''Egress'')'
                        message: destinationNames need action Allow and direction Egress
                      - rule: '!has(self.pods) || !(has(self.sources) || has(self.sourceSets))'
                        message: give pods, or sources and sourceSets, not both
                    description: 'In order: the first match decides, and a packet that matches none passes.'
                    maxItems: 1000
                    x-kubernetes-validations:
                    - rule: 'self.map(r, (has(r.ports) ? 1 * size(r.ports) : 0) + (has(r.sources) ? 1
                        * size(r.sources) : 0) + (has(r.destinations) ? 1 * size(r.destinations) : 0)
                        + (has(r.interfaces) ? 1 * size(r.interfaces) : 0) + (has(r.destinationNames)
                        ? 5 * size(r.destinationNames) : 0)).sum() <= 20000'
                      message: 'at most 20000 addresses, ports and interfaces in all, with a name counting
                        as 5: split the firewall'
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                  nodeSelector:
                    type: object
                    properties:
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          default: ''
                        description: Labels that must all be present and equal.
                        maxProperties: 32
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: The label.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            operator:
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              description: NotIn also holds where the label is absent.
                            values:
                              type: array
                              items:
                                type: string
                                maxLength: 63
                              description: For In and NotIn.
                              maxItems: 256
                          description: A test of one label.
                          required:
                          - key
                          - operator
                          x-kubernetes-validations:
                          - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In',
                              'NotIn'])
                            message: In and NotIn need values; Exists and DoesNotExist take none
                        description: Tests that must all hold.
                        maxItems: 32
                    description: The nodes that the whole firewall is for. A rule's own selector narrows
                      it.
                  rollout:
                    type: object
                    properties:
                      steps:
                        type: array
                        items:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          minimum: 1
                          pattern: ^([1-9][0-9]?|100)%$
                        description: How many nodes each step has reached, such as 1 or "10%". The rest
                          follow.
                        minItems: 1
                        maxItems: 16
                      pause:
                        type: string
                        description: How long the nodes of a step must enforce the change and stay Ready.
                        maxLength: 24
                        pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h))+)$
                        default: 1m
                    description: Takes a change to a few nodes first, and takes it back if one of them
                      fails.
                    required:
                    - steps
                  pods:
                    type: object
                    properties:
                      namespaceSelector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              default: ''
                            description: Labels that must all be present and equal.
                            maxProperties: 32
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  description: The label.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                operator:
                                  type: string
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  description: NotIn also holds where the label is absent.
                                values:
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                                  description: For In and NotIn.
                                  maxItems: 256
                              description: A test of one label.
                              required:
                              - key
                              - operator
                              x-kubernetes-validations:
                              - rule: (has(self.values) && size(self.values) > 0) == (self.operator in
                                  ['In', 'NotIn'])
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            description: Tests that must all hold.
                            maxItems: 32
                        description: Selects what passes every test. An empty selector selects everything.
                      podSelector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              default: ''
                            description: Labels that must all be present and equal.
                            maxProperties: 32
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  description: The label.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                operator:
                                  type: string
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  description: NotIn also holds where the label is absent.
                                values:
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                                  description: For In and NotIn.
                                  maxItems: 256
                              description: A test of one label.
                              required:
                              - key
                              - operator
                              x-kubernetes-validations:
                              - rule: (has(self.values) && size(self.values) > 0) == (self.operator in
                                  ['In', 'NotIn'])
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            description: Tests that must all hold.
                            maxItems: 32
                        description: Selects what passes every test. An empty selector selects everything.
                    description: Makes the rules see these pods' connections out of the cluster, and not
                      the node's.
                description: The rules, and how they are applied.
                x-kubernetes-validations:
                - rule: '!has(self.pods) || !has(self.clusterRules) || self.clusterRules.all(r, r.direction
                    == ''Egress'')'
                  message: with pods, every rule needs direction Egress
                - rule: has(self.pods) || !has(self.clusterRules) || self.clusterRules.all(r, !has(r.pods))
                  message: 'a rule''s pods narrow those of the firewall: give spec.pods too'
              status:
                type: object
                properties:
                  observedGeneration:
                    type: integer
                    description: The last generation that was carried out, or found invalid.
                    default: -1
                  conditions:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: The aspect, such as Ready.
                          maxLength: 316
                        status:
                          type: string
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          description: Whether it holds.
                        reason:
                          type: string
                          description: Why, as one CamelCase word.
                          maxLength: 1024
                        message:
                          type: string
                          description: Why, and what to do about it.
                          maxLength: 32768
                        lastTransitionTime:
                          type: string
                          description: When the status last changed.
                          format: date-time
                        observedGeneration:
                          type: integer
                          description: The generation that was judged.
                      description: One aspect of the resource's state.
                      required:
                      - type
                      - status
                      - reason
                      - message
                    description: Ready; also Reconciling while work remains, or Stalled if the spec must
                      change.
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - type
                  lastHandledReconcileAt:
                    type: string
                    description: The last value of the annotation reconcile.fluxcd.io/requestedAt that
                      was acted on.
                  inventory:
                    type: object
                    properties:
                      entries:
                        type: array
                        items:
                          type: object
                          properties:
                            id:
                              type: string
                              description: <namespace>_<name>_<group>_<kind>
                            v:
                              type: string
                              description: The API version.
                          description: One child, as Flux records it.
                          required:
                          - id
                          - v
                        description: The first 1000, in order of id.
                      total:
                        type: integer
                        description: How many there are, listed or not.
                    description: The children that exist now.
                    required:
                    - entries
                  nodes:
                    type: object
                    properties:
                      matched:
                        type: integer
                        description: Nodes that at least one rule selects.
                      enforced:
                        type: integer
                        description: Of those, the nodes that are known to hold the current rules.
                    description: How far the rules have come.
                    required:
                    - matched
                    - enforced
                  revision:
                    type: string
                    description: A digest of the last good rules, which a node that joins gets.
                  rollout:
                    type: object
                    properties:
                      revision:
                        type: string
                        description: A digest of the rules that are being rolled out.
                      step:
                        type: integer
                        description: The current step, from 1.
                      nodes:
                        type: integer
                        description: How many nodes this step is to reach.
                      healthySince:
                        type: string
                        description: When the pause of this step began.
                        format: date-time
                      halted:
                        type: string
                        description: The node that halted the rollout, and the cause.
                      progress:
                        type: string
                        description: The progress in a few words, for kubectl get.
                    description: A change that is under way, or was halted.
                    required:
                    - revision
                    - step
                    - nodes
                  usage:
                    type: object
                    properties:
                      firewalls:
                        type: integer
                        description: One, if it has rules in force.
                        default: 0
                      rules:
                        type: integer
                        description: Its rules.
                        default: 0
                      entries:
                        type: integer
                        description: Addresses, ports and all other items of lists.
                        default: 0
                      nodeFirewalls:
                        type: integer
                        description: Its NodeFirewalls.
                        default: 0
                      rulesOnNodes:
                        type: integer
                        description: Its rules, summed over its nodes.
                        default: 0
                      bytesOnNodes:
                        type: integer
                        description: The size of its rules, summed over its nodes.
                        default: 0
                    description: What this firewall counts towards the limits over all firewalls.
                description: What the controller last observed.
                default:
                  observedGeneration: -1
              apiVersion:
                type: string
              kind:
                type: string
            description: Firewall rules for the nodes of the cluster, selected by label.
            required:
            - spec
- when:
  - controller:firewall: 'true'
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: nodefirewalls.netsteward.dev
      annotations:
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
      labels:
        app.kubernetes.io/name: netsteward
    spec:
      group: netsteward.dev
      names:
        kind: NodeFirewall
        plural: nodefirewalls
        singular: nodefirewall
        categories:
        - netsteward
        shortNames:
        - nfw
      scope: Cluster
      versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
        - name: Node
          type: string
          jsonPath: .spec.nodeName
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata:
                type: object
              spec:
                type: object
                properties:
                  nodeName:
                    type: string
                    description: The node.
                    minLength: 1
                    maxLength: 253
                  priority:
                    type: integer
                    description: 'Order between firewalls: lower first, then by name.'
                    minimum: -1000000
                    maximum: 1000000
                    default: 100
                  mode:
                    type: string
                    enum:
                    - Enforce
                    - Audit
                    description: Audit counts and logs, and drops nothing.
                    default: Enforce
                  rules:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          description: Names the rule in status, metrics and logs.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$
                        action:
                          type: string
                          enum:
                          - Allow
                          - Deny
                          - Reject
                          description: Deny drops in silence; Reject tells the sender.
                        direction:
                          type: string
                          enum:
                          - Ingress
                          - Egress
                          description: To the node, or from it.
                          default: Ingress
                        protocol:
                          type: string
                          enum:
                          - TCP
                          - UDP
                          - SCTP
                          - ICMP
                          - ICMPv6
                          - Any
                          - IPIP
                          - GRE
                          - ESP
                          - AH
                          - VRRP
                          - OSPF
                          - IGMP
                          description: The protocol that IP carries.
                          default: Any
                        ports:
                          type: array
                          items:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            minimum: 1
                            maximum: 65535
                            pattern: ^([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                          description: Destination ports, such as 22 or "8000-8100". Need TCP, UDP or
                            SCTP.
                          maxItems: 256
                        sources:
                          type: array
                          items:
                            type: string
                            maxLength: 49
                            anyOf:
                            - format: cidr
                            - format: ipv4
                            - format: ipv6
                          description: Source ranges. A bare address is one host.
                          maxItems: 20000
                        destinations:
                          type: array
                          items:
                            type: string
                            maxLength: 49
                            anyOf:
                            - format: cidr
                            - format: ipv4
                            - format: ipv6
                          description: Destination ranges. A bare address is one host.
                          maxItems: 20000
                        interfaces:
                          type: array
                          items:
                            type: string
                            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$|^[A-Za-z0-9_][A-Za-z0-9_.-]{0,13}[*]$|^needs
                              a newer netsteward agent$
                          description: The interfaces that packets enter or leave by. "cali*" is a prefix.
                          maxItems: 64
                        sourceSets:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          description: AddressSets that add to sources.
                          maxItems: 8
                        destinationSets:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          description: AddressSets that add to destinations.
                          maxItems: 8
                        protocolNumber:
                          type: integer
                          minimum: 0
                          maximum: 255
                          description: An IP protocol that `protocol` has no name for.
                        icmpTypes:
                          type: array
                          items:
                            type: integer
                            minimum: 0
                            maximum: 255
                          description: Such as 8, for ping. Need ICMP or ICMPv6.
                          maxItems: 32
                        log:
                          type: boolean
                          description: Write matches to the kernel's log, at a limited rate.
                        destinationNames:
                          type: array
                          items:
                            type: string
                            maxLength: 254
                            pattern: ^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$
                          description: DNS names whose addresses add to destinations. "*.example.com"
                            is every name below.
                          minItems: 1
                          maxItems: 256
                        pods:
                          type: object
                          properties:
                            namespaceSelector:
                              type: object
                              properties:
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                    maxLength: 63
                                    default: ''
                                  description: Labels that must all be present and equal.
                                  maxProperties: 32
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                        description: The label.
                                        maxLength: 317
                                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                      operator:
                                        type: string
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        description: NotIn also holds where the label is absent.
                                      values:
                                        type: array
                                        items:
                                          type: string
                                          maxLength: 63
                                        description: For In and NotIn.
                                        maxItems: 256
                                    description: A test of one label.
                                    required:
                                    - key
                                    - operator
                                    x-kubernetes-validations:
                                    - rule: (has(self.values) && size(self.values) > 0) == (self.operator
                                        in ['In', 'NotIn'])
                                      message: In and NotIn need values; Exists and DoesNotExist take
                                        none
                                  description: Tests that must all hold.
                                  maxItems: 32
                              description: Selects what passes every test. An empty selector selects everything.
                            podSelector:
                              type: object
                              properties:
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                    maxLength: 63
                                    default: ''
                                  description: Labels that must all be present and equal.
                                  maxProperties: 32
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                        description: The label.
                                        maxLength: 317
                                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                      operator:
                                        type: string
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        description: NotIn also holds where the label is absent.
                                      values:
                                        type: array
                                        items:
                                          type: string
                                          maxLength: 63
                                        description: For In and NotIn.
                                        maxItems: 256
                                    description: A test of one label.
                                    required:
                                    - key
                                    - operator
                                    x-kubernetes-validations:
                                    - rule: (has(self.values) && size(self.values) > 0) == (self.operator
                                        in ['In', 'NotIn'])
                                      message: In and NotIn need values; Exists and DoesNotExist take
                                        none
                                  description: Tests that must all hold.
                                  maxItems: 32
                              description: Selects what passes every test. An empty selector selects everything.
                          description: Narrows the firewall's pods for this rule.
                      description: Decides the packets that match all of its fields. An empty field matches
                        every packet.
                      required:
                      - name
                      - action
                      x-kubernetes-validations:
                      - rule: '!has(self.ports) || size(self.ports) == 0 || self.protocol in [''TCP'',
                          ''UDP'', ''SCTP'']'
                        message: ports need protocol TCP, UDP or SCTP
                      - rule: '!has(self.icmpTypes) || size(self.icmpTypes) == 0 || self.protocol in [''ICMP'',
                          ''ICMPv6'']'
                        message: icmpTypes need protocol ICMP or ICMPv6
                      - rule: '!has(self.protocolNumber) || self.protocol == ''Any'''
                        message: give protocol or protocolNumber, not both
                      - rule: '!has(self.destinationNames) || (self.action == ''Allow'' && self.direction
                          == ''Egress'')'
                        message: destinationNames need action Allow and direction Egress
                      - rule: '!has(self.pods) || !(has(self.sources) || has(self.sourceSets))'
                        message: give pods, or sources and sourceSets, not both
                    description: 'In order: the first match decides, and a packet that matches none passes.'
                    maxItems: 1001
                    x-kubernetes-validations:
                    - rule: 'self.map(r, (has(r.ports) ? 1 * size(r.ports) : 0) + (has(r.sources) ? 1
                        * size(r.sources) : 0) + (has(r.destinations) ? 1 * size(r.destinations) : 0)
                        + (has(r.interfaces) ? 1 * size(r.interfaces) : 0) + (has(r.destinationNames)
                        ? 5 * size(r.destinationNames) : 0)).sum() <= 20001'
                      message: 'at most 20000 addresses, ports and interfaces in all, with a name counting
                        as 5: split the firewall'
                  pods:
                    type: object
                    properties:
                      namespaceSelector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              default: ''
                            description: Labels that must all be present and equal.
                            maxProperties: 32
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  description: The label.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                operator:
                                  type: string
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  description: NotIn also holds where the label is absent.
                                values:
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                                  description: For In and NotIn.
                                  maxItems: 256
                              description: A test of one label.
                              required:
                              - key
                              - operator
                              x-kubernetes-validations:
                              - rule: (has(self.values) && size(self.values) > 0) == (self.operator in
                                  ['In', 'NotIn'])
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            description: Tests that must all hold.
                            maxItems: 32
                        description: Selects what passes every test. An empty selector selects everything.
                      podSelector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              default: ''
                            description: Labels that must all be present and equal.
                            maxProperties: 32
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  description: The label.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                operator:
                                  type: string
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  description: NotIn also holds where the label is absent.
                                values:
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                                  description: For In and NotIn.
                                  maxItems: 256
                              description: A test of one label.
                              required:
                              - key
                              - operator
                              x-kubernetes-validations:
                              - rule: (has(self.values) && size(self.values) > 0) == (self.operator in
                                  ['In', 'NotIn'])
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            description: Tests that must all hold.
                            maxItems: 32
                        description: Selects what passes every test. An empty selector selects everything.
                    description: Makes the rules see these pods' connections out of the cluster, and not
                      the node's.
                description: The rules of one ClusterFirewall that select one node.
                required:
                - nodeName
                x-kubernetes-validations:
                - rule: '!has(self.pods) || !has(self.rules) || self.rules.all(r, r.direction == ''Egress'')'
                  message: with pods, every rule needs direction Egress
                - rule: has(self.pods) || !has(self.rules) || self.rules.all(r, !has(r.pods))
                  message: 'a rule''s pods narrow those of the firewall: give spec.pods too'
              status:
                type: object
                properties:
                  observedGeneration:
                    type: integer
                    description: The last generation that was carried out, or found invalid.
                    default: -1
                  conditions:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: The aspect, such as Ready.
                          maxLength: 316
                        status:
                          type: string
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          description: Whether it holds.
                        reason:
                          type: string
                          description: Why, as one CamelCase word.
                          maxLength: 1024
                        message:
                          type: string
                          description: Why, and what to do about it.
                          maxLength: 32768
                        lastTransitionTime:
                          type: string
                          description: When the status last changed.
                          format: date-time
                        observedGeneration:
                          type: integer
                          description: The generation that was judged.
                      description: One aspect of the resource's state.
                      required:
                      - type
                      - status
                      - reason
                      - message
                    description: Ready; also Reconciling while work remains, or Stalled if the spec must
                      change.
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - type
                  lastHandledReconcileAt:
                    type: string
                    description: The last value of the annotation reconcile.fluxcd.io/requestedAt that
                      was acted on.
                  overriddenRules:
                    type: array
                    items:
                      type: string
                    description: Deny and Reject rules that match traffic which a failsafe passes.
                  agent:
                    type: object
                    properties:
                      bootID:
                        type: string
                        description: The kernel's boot id. A reboot changes it, and empties nftables.
                        maxLength: 64
                      pod:
                        type: object
                        properties:
                          namespace:
                            type: string
                            description: Its namespace.
                            maxLength: 63
                          name:
                            type: string
                            description: Its name.
                            maxLength: 253
                          uid:
                            type: string
                            description: Its UID.
                            maxLength: 64
                        description: Absent if the agent runs outside a pod.
                        required:
                        - namespace
                        - name
                      rulesVersion:
                        type: integer
                        description: The newest version of the rule format that the agent understands.
                        default: 1
                    description: The agent that wrote this status. The status counts only while these
                      facts still hold.
                  rulesDigest:
                    type: string
                    description: A digest of the priority, mode and rules that are in the kernel.
                    maxLength: 64
                description: What the node's agent last observed. Ready means that this generation is
                  in the kernel.
                default:
                  observedGeneration: -1
              apiVersion:
                type: string
              kind:
                type: string
            description: 'One node''s share of a ClusterFirewall. Edit that one: changes made here are
              undone.'
            required:
            - spec
        selectableFields:
        - jsonPath: .spec.nodeName
- when:
  - controller:firewall: 'true'
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: addresssets.netsteward.dev
      annotations:
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
      labels:
        app.kubernetes.io/name: netsteward
    spec:
      group: netsteward.dev
      names:
        kind: AddressSet
        plural: addresssets
        singular: addressset
        categories:
        - netsteward
      scope: Cluster
      versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
        - name: Size
          type: integer
          jsonPath: .status.size
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata:
                type: object
              spec:
                type: object
                properties:
                  addresses:
                    type: array
                    items:
                      type: string
                      maxLength: 49
                      anyOf:
                      - format: cidr
                      - format: ipv4
                      - format: ipv6
                    description: Ranges. A bare address is one host.
                    maxItems: 10000
                  nodes:
                    type: object
                    properties:
                      selector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              default: ''
                            description: Labels that must all be present and equal.
                            maxProperties: 32
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  description: The label.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                operator:
                                  type: string
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  description: NotIn also holds where the label is absent.
                                values:
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                                  description: For In and NotIn.
                                  maxItems: 256
                              description: A test of one label.
                              required:
                              - key
                              - operator
                              x-kubernetes-validations:
                              - rule: (has(self.values) && size(self.values) > 0) == (self.operator in
                                  ['In', 'NotIn'])
                                message: In and NotIn need values; Exists and DoesNotExist take none
                            description: Tests that must all hold.
                            maxItems: 32
                        description: Selects what passes every test. An empty selector selects everything.
                      types:
                        type: array
                        items:
                          type: string
                          enum:
                          - InternalIP
                          - ExternalIP
                          - PodCIDR
                          - PodIP
                        description: Which of a node's addresses. PodIP is those of its pods.
                        minItems: 1
                        maxItems: 4
                        default:
                        - InternalIP
                    description: The addresses of nodes, in both families. They follow as nodes join and
                      leave.
                  allowEmpty:
                    type: boolean
                    description: Carry out an edit that leaves the set with no node, though a firewall
                      uses it.
                description: The set holds the addresses and the nodes together. An empty set matches
                  nothing.
              status:
                type: object
                properties:
                  observedGeneration:
                    type: integer
                    description: The last generation that was carried out, or found invalid.
                    default: -1
                  conditions:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: The aspect, such as Ready.
                          maxLength: 316
                        status:
                          type: string
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          description: Whether it holds.
                        reason:
                          type: string
                          description: Why, as one CamelCase word.
                          maxLength: 1024
                        message:
                          type: string
                          description: Why, and what to do about it.
                          maxLength: 32768
                        lastTransitionTime:
                          type: string
                          description: When the status last changed.
                          format: date-time
                        observedGeneration:
                          type: integer
                          description: The generation that was judged.
                      description: One aspect of the resource's state.
                      required:
                      - type
                      - status
                      - reason
                      - message
                    description: Ready; also Reconciling while work remains, or Stalled if the spec must
                      change.
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - type
                  lastHandledReconcileAt:
                    type: string
                    description: The last value of the annotation reconcile.fluxcd.io/requestedAt that
                      was acted on.
                  addresses:
                    type: array
                    items:
                      type: string
                    description: The last good members, which agents load. Absent until the set is first
                      resolved.
                  size:
                    type: integer
                    description: How many members there are.
                description: What the controller last observed.
                default:
                  observedGeneration: -1
              apiVersion:
                type: string
              kind:
                type: string
            description: Addresses that rules name in sourceSets and destinationSets.
            required:
            - spec
- when:
  - controller:nodelocaldns: 'true'
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: nodelocaldns.addons.x-k8s.io
      annotations:
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
      labels:
        app.kubernetes.io/name: netsteward
    spec:
      group: addons.x-k8s.io
      names:
        kind: NodeLocalDNS
        plural: nodelocaldns
        singular: nodelocaldns
        categories:
        - netsteward
      scope: Namespaced
      versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
        - name: Address
          type: string
          jsonPath: .status.detected.dnsIP.value
        - name: Proxy
          type: string
          jsonPath: .status.detected.kubeProxyMode.value
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata:
                type: object
              spec:
                type: object
                properties:
                  version:
                    type: string
                    description: A version that ships with netsteward. Overrides channel.
                    maxLength: 63
                  channel:
                    type: string
                    description: 'The releases to follow. Default: stable.'
                    maxLength: 63
                  image:
                    type: string
                    description: The node cache's whole image name. Overrides version and channel.
                    maxLength: 512
                    pattern: ^[!-~]*$
                  dnsDomain:
                    type: string
                    description: The cluster's domain.
                    maxLength: 253
                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?)*\.?)?$
                  dnsIP:
                    type: string
                    maxLength: 45
                    anyOf:
                    - format: ipv4
                    - format: ipv6
                    - maxLength: 0
                    description: 'The address that the cache takes on each node. Default: 169.254.20.10.'
                  clusterIP:
                    type: string
                    maxLength: 45
                    anyOf:
                    - format: ipv4
                    - format: ipv6
                    - maxLength: 0
                    description: 'The cluster DNS address. Default: that of the Service kube-dns.'
                  kubeProxyMode:
                    type: string
                    enum:
                    - iptables
                    - nftables
                    - ipvs
                    description: 'How Services are implemented. Default: what kube-proxy''s ConfigMap
                      says.'
                  healthPort:
                    type: integer
                    description: 'The port of the health check, on dnsIP. Default: 8080.'
                    minimum: 1
                    maximum: 65535
                    x-kubernetes-validations:
                    - rule: '!(self in [53, 9253, 9353])'
                      message: the node cache itself uses ports 53, 9253 and 9353
                  forwardAll:
                    type: boolean
                    description: Send outside names to the cluster DNS too, and not to the node's own
                      resolvers.
                  patches:
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    description: Strategic merge patches, applied in order. Each names a child by kind
                      and name.
                    maxItems: 64
                  secondaryDNSIP:
                    type: string
                    maxLength: 45
                    anyOf:
                    - format: ipv4
                    - format: ipv6
                    - maxLength: 0
                    description: On a dual-stack cluster, as dnsIP for the other family. It adds a second
                      cache.
                description: Every field is optional. What is left out is discovered, and shown in status.
                x-kubernetes-validations:
                - rule: '!has(self.dnsIP) || !has(self.clusterIP) || self.dnsIP == '''' || self.clusterIP
                    == '''' || self.dnsIP.contains('':'') == self.clusterIP.contains('':'')'
                  message: dnsIP and clusterIP must be of one address family
              status:
                type: object
                properties:
                  observedGeneration:
                    type: integer
                    description: The last generation that was carried out, or found invalid.
                    default: -1
                  conditions:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: The aspect, such as Ready.
                          maxLength: 316
                        status:
                          type: string
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          description: Whether it holds.
                        reason:
                          type: string
                          description: Why, as one CamelCase word.
                          maxLength: 1024
                        message:
                          type: string
                          description: Why, and what to do about it.
                          maxLength: 32768
                        lastTransitionTime:
                          type: string
                          description: When the status last changed.
                          format: date-time
                        observedGeneration:
                          type: integer
                          description: The generation that was judged.
                      description: One aspect of the resource's state.
                      required:
                      - type
                      - status
                      - reason
                      - message
                    description: Ready; also Reconciling while work remains, or Stalled if the spec must
                      change.
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - type
                  lastHandledReconcileAt:
                    type: string
                    description: The last value of the annotation reconcile.fluxcd.io/requestedAt that
                      was acted on.
                  healthy:
                    type: boolean
                    description: Whether every node runs the current cache.
                  errors:
                    type: array
                    items:
                      type: string
                    description: Why Ready is False, if it is.
                  warnings:
                    type: array
                    items:
                      type: string
                    description: What needs attention, though the cache runs.
                  detected:
                    type: object
                    properties:
                      image:
                        type: object
                        properties:
                          value:
                            type: string
                            description: The value.
                          source:
                            type: string
                            description: The field or object that gave it, or why none did.
                        description: A value in use, and where it came from.
                        required:
                        - value
                        - source
                      dnsDomain:
                        type: object
                        properties:
                          value:
                            type: string
                            description: The value.
                          source:
                            type: string
                            description: The field or object that gave it, or why none did.
                        description: A value in use, and where it came from.
                        required:
                        - value
                        - source
                      dnsIP:
                        type: object
                        properties:
                          value:
                            type: string
                            description: The value.
                          source:
                            type: string
                            description: The field or object that gave it, or why none did.
                        description: A value in use, and where it came from.
                        required:
                        - value
                        - source
                      clusterIP:
                        type: object
                        properties:
                          value:
                            type: string
                            description: The value.
                          source:
                            type: string
                            description: The field or object that gave it, or why none did.
                        description: A value in use, and where it came from.
                        required:
                        - value
                        - source
                      kubeProxyMode:
                        type: object
                        properties:
                          value:
                            type: string
                            description: The value.
                          source:
                            type: string
                            description: The field or object that gave it, or why none did.
                        description: A value in use, and where it came from.
                        required:
                        - value
                        - source
                    description: The values in use, each with its source.
                description: What the controller last observed.
                default:
                  observedGeneration: -1
              apiVersion:
                type: string
              kind:
                type: string
            description: A DNS cache on every node of the cluster.
