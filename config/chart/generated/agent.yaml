# Generated for the chart by `make generate`. Do not edit.
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: netsteward-agent-failsafes
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
      - operations:
        - UPDATE
        apiGroups:
        - apps
        apiVersions:
        - '*'
        resources:
        - daemonsets
        resourceNames:
        - netsteward-agent
    variables:
    - name: declared
      expression: oldObject.metadata.?annotations[?'netsteward.dev/agent-arguments'].orValue('').split('\n')
    - name: flags
      expression: object.spec.template.spec.containers[0].?args.orValue([]).map(a, a.split('=')[0])
    - name: dropped
      expression: oldObject.spec.template.spec.containers[0].?args.orValue([]).filter(a, a.matches('^--(failsafe-|service-cidrs)')
        && !(a in variables.declared) && !(a.split('=')[0] in variables.flags))
    validations:
    - expression: size(variables.dropped) == 0
      messageExpression: '''this would drop '' + variables.dropped[0] + '': give it with --agent-arg or
        in agent.extraArgs; to widen it, give the wider value'''
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: netsteward-agent-failsafes
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    policyName: netsteward-agent-failsafes
    validationActions:
    - Deny
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: netsteward-resolver-addresses
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
      - operations:
        - CREATE
        - UPDATE
        apiGroups:
        - ''
        apiVersions:
        - '*'
        resources:
        - services
    variables:
    - name: taken
      expression: '(object.spec.?ports.orValue([]).exists(p, p.port in [53, 1053]) ? object.spec.?externalIPs.orValue([])
        : [])'
    validations:
    - expression: 'variables.taken.all(it, oldObject != null && it in (oldObject.spec.?ports.orValue([]).exists(p,
        p.port in [53, 1053]) ? oldObject.spec.?externalIPs.orValue([]) : [])) || authorizer.group('''').resource(''services'').namespace(''kube-system'').check(''create'').allowed()'
      message: externalIPs on a DNS port need the right to create Services in kube-system
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: netsteward-resolver-addresses
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    policyName: netsteward-resolver-addresses
    validationActions:
    - Deny
- apiVersion: v1
  kind: Namespace
  metadata:
    name: <agent-namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
      pod-security.kubernetes.io/enforce: privileged
      pod-security.kubernetes.io/warn: privileged
    annotations:
      helm.sh/resource-policy: keep
      kustomize.toolkit.fluxcd.io/prune: disabled
      argocd.argoproj.io/sync-options: Prune=false,Delete=false
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    name: netsteward-critical-pods
    namespace: <agent-namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    hard:
      pods: 100k
    scopeSelector:
      matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values:
        - system-cluster-critical
        - system-node-critical
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: netsteward-agent
    namespace: <agent-namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: netsteward-agent
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
      - operations:
        - CREATE
        - UPDATE
        - DELETE
        apiGroups:
        - netsteward.dev
        apiVersions:
        - '*'
        resources:
        - nodefirewalls
        - nodefirewalls/status
    matchConditions:
    - name: the-agent
      expression: request.userInfo.username == 'system:serviceaccount:<agent-namespace>:netsteward-agent'
    validations:
    - expression: request.?subResource.orValue('') == 'status' && request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
        == [oldObject.spec.nodeName]
      message: an agent may write only the status of its own node's NodeFirewalls
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: netsteward-agent
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    policyName: netsteward-agent
    validationActions:
    - Deny
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: netsteward-agent
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  rules:
  - apiGroups:
    - ''
    resources:
    - configmaps
    resourceNames:
    - cilium-config
    - cluster-info
    verbs:
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - namespaces
    verbs:
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - nodes
    verbs:
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - list
    - watch
  - apiGroups:
    - ''
    resources:
    - services
    verbs:
    - list
    - watch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - list
    - watch
  - apiGroups:
    - netsteward.dev
    resources:
    - addresssets
    verbs:
    - list
    - watch
  - apiGroups:
    - netsteward.dev
    resources:
    - clusterfirewalls
    verbs:
    - list
    - watch
  - apiGroups:
    - netsteward.dev
    resources:
    - nodefirewalls
    verbs:
    - list
    - watch
  - apiGroups:
    - netsteward.dev
    resources:
    - nodefirewalls/status
    verbs:
    - update
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: netsteward-agent
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: netsteward-agent
  subjects:
  - kind: ServiceAccount
    name: netsteward-agent
    namespace: <agent-namespace>
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: netsteward-agent
    namespace: <agent-namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: agent
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: netsteward
        app.kubernetes.io/component: agent
    updateStrategy:
      rollingUpdate:
        maxUnavailable: 10%
    template:
      metadata:
        labels:
          app.kubernetes.io/name: netsteward
          app.kubernetes.io/component: agent
      spec:
        serviceAccountName: netsteward-agent
        hostNetwork: true
        dnsPolicy: Default
        priorityClassName: system-node-critical
        nodeSelector:
          kubernetes.io/os: linux
        tolerations:
        - operator: Exists
        enableServiceLinks: false
        volumes:
        - name: state
          hostPath:
            path: /var/lib/netsteward
            type: DirectoryOrCreate
        containers:
        - name: agent
          image: netsteward:0.2.0
          args:
          - agent
          - --node-name=$(NODE_NAME)
          - --metrics-bind-address=:9641
          - --health-probe-bind-address=127.0.0.1:9642
          - --debug-bind-address=127.0.0.1:9643
          - --state-dir=/var/lib/netsteward
          env:
          - name: NODE_NAME
            valueFrom:
              fieldRef:
                fieldPath: spec.nodeName
          - name: NETSTEWARD_POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: NETSTEWARD_POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: NETSTEWARD_POD_UID
            valueFrom:
              fieldRef:
                fieldPath: metadata.uid
          ports:
          - name: metrics
            containerPort: 9641
          startupProbe:
            httpGet:
              host: '127.0.0.1'
              port: 9642
              path: /healthz
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              host: '127.0.0.1'
              port: 9642
              path: /healthz
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              host: '127.0.0.1'
              port: 9642
              path: /readyz
            timeoutSeconds: 5
            periodSeconds: 5
          resources:
            requests:
              cpu: 10m
              memory: 96Mi
            limits:
              memory: 512Mi
          volumeMounts:
          - name: state
            mountPath: /var/lib/netsteward
          securityContext:
            runAsUser: 0
            capabilities:
              drop:
              - ALL
              add:
              - NET_ADMIN
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
