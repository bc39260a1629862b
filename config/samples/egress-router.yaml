# The router "office": NetBird peers with the relay beside them. It needs no NetBird operator.
# Apply it, then give it a reusable, ephemeral setup key:
#   kubectl -n netbird create secret generic netbird-setup-key --from-literal=NB_SETUP_KEY=...
apiVersion: v1
kind: Namespace
metadata:
  name: netbird
  labels:
    pod-security.kubernetes.io/enforce: privileged  # for the NetBird client's capabilities
---
apiVersion: v1
kind: Service
metadata:
  name: networkrouter-office-forwarder
  namespace: netbird
  labels:
    netbird.io/forwarder-router-name: office
  annotations:
    # With either of the next two, a NetworkPolicy lets each namespace reach only its own ports.
    # Who may use this router. Without the annotation, every namespace may.
    netsteward.dev/allowed-namespaces: default
    # What each of them may reach. Without it, all that the router's pods can.
    netsteward.dev/allowed-targets: |
      {"default": ["db.example.com:5432"]}
    # How many ports each may use.
    netsteward.dev/ports-per-namespace: "1000"
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/name: networkrouter
    app.kubernetes.io/instance: office
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: networkrouter-office-forwarder
  namespace: netbird
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: networkrouter-office-forwarder
  namespace: netbird
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [networkrouter-office-forwarder]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: networkrouter-office-forwarder
  namespace: netbird
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: networkrouter-office-forwarder
subjects:
  - kind: ServiceAccount
    name: networkrouter-office-forwarder
    namespace: netbird
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: networkrouter-office
  namespace: netbird
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: networkrouter
      app.kubernetes.io/instance: office
  template:
    metadata:
      labels:
        app.kubernetes.io/name: networkrouter
        app.kubernetes.io/instance: office
    spec:
      serviceAccountName: networkrouter-office-forwarder
      terminationGracePeriodSeconds: 35
      dnsConfig:
        options:
          - {name: ndots, value: "1"}  # a target's name is tried as it is, before the search list
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: networkrouter
              app.kubernetes.io/instance: office
      containers:
        - name: netbird
          image: ghcr.io/netbirdio/netbird:0.81.4
          env:
            - name: NB_SETUP_KEY
              valueFrom:
                secretKeyRef: {name: netbird-setup-key, key: NB_SETUP_KEY}
            # For a NetBird of your own:
            # - {name: NB_MANAGEMENT_URL, value: "https://netbird.example.com"}
          securityContext:
            capabilities:
              add: [NET_ADMIN, NET_RAW, SYS_ADMIN, SYS_RESOURCE]
          volumeMounts:
            - {name: netbird-state, mountPath: /var/lib/netbird}
          startupProbe:
            exec: {command: [netbird, status, --check, startup]}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 30
          readinessProbe:
            exec: {command: [netbird, status, --check, ready]}
            timeoutSeconds: 5
          livenessProbe:
            exec: {command: [netbird, status, --check, live]}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 30}  # the tunnel stays up while the relay drains
          resources:
            requests: {cpu: 100m, memory: 128Mi}
        # It shares the pod's /etc/resolv.conf, which the client points at NetBird's DNS.
        - name: relay
          image: netsteward:0.2.0  # the manager's image
          args:
            - forward
            - --configmap-name=networkrouter-office-forwarder
            - --configmap-namespace=netbird
            - --debug-bind-address=127.0.0.1:8082  # for `netsteward explain egress`
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile: {type: RuntimeDefault}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5}  # keeps accepting until kube-proxy has dropped this pod
          resources:
            requests: {cpu: 100m, memory: 96Mi}
      volumes:
        # The pod's resolv.conf outlives a killed client, and names that client as its only server.
        # The next one restores the file from this state, or could not find NetBird's servers.
        - {name: netbird-state, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: networkrouter-office
  namespace: netbird
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow  # a router that is down holds up no drain
  selector:
    matchLabels:
      app.kubernetes.io/name: networkrouter
      app.kubernetes.io/instance: office
