# Generated for the chart by `make generate`. Do not edit.
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: netsteward
    namespace: <namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: manager
  spec:
    replicas: 2
    selector:
      matchLabels:
        app.kubernetes.io/name: netsteward
        app.kubernetes.io/component: manager
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
    template:
      metadata:
        labels:
          app.kubernetes.io/name: netsteward
          app.kubernetes.io/component: manager
      spec:
        serviceAccountName: netsteward
        priorityClassName: system-cluster-critical
        dnsPolicy: Default
        enableServiceLinks: false
        terminationGracePeriodSeconds: 25
        nodeSelector:
          kubernetes.io/os: linux
        tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
        - key: node-role.kubernetes.io/control-plane
          effect: NoSchedule
        topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: netsteward
              app.kubernetes.io/component: manager
          matchLabelKeys:
          - pod-template-hash
          nodeTaintsPolicy: Honor
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: netsteward
              app.kubernetes.io/component: manager
          matchLabelKeys:
          - pod-template-hash
          nodeTaintsPolicy: Honor
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          seccompProfile:
            type: RuntimeDefault
        containers:
        - name: manager
          image: netsteward:0.2.0
          args:
          - run
          - --dns-lameduck=0
          ports:
          - name: dns
            containerPort: 1053
            protocol: UDP
          - name: dns-tcp
            containerPort: 1053
            protocol: TCP
          - name: metrics
            containerPort: 8080
            protocol: TCP
          startupProbe:
            tcpSocket:
              port: dns-tcp
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet:
              path: /healthz
              port: 8081
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: 8081
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 2
          resources:
            requests:
              cpu: 150m
              memory: 192Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          env:
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: NETSTEWARD_DEBUG_BIND_ADDRESS
            value: 127.0.0.1:8082
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: netsteward
    namespace: <namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: manager
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: netsteward
        app.kubernetes.io/component: manager
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
- apiVersion: v1
  kind: Service
  metadata:
    name: netsteward-dns
    namespace: <namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: manager
  spec:
    selector:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: manager
    ports:
    - name: dns
      port: 53
      protocol: UDP
      targetPort: dns
    - name: dns-tcp
      port: 53
      protocol: TCP
      targetPort: dns-tcp
    ipFamilyPolicy: PreferDualStack
- apiVersion: v1
  kind: Service
  metadata:
    name: netsteward-metrics
    namespace: <namespace>
    labels:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: manager
  spec:
    selector:
      app.kubernetes.io/name: netsteward
      app.kubernetes.io/component: manager
    ports:
    - name: metrics
      port: 8080
      protocol: TCP
      targetPort: metrics
