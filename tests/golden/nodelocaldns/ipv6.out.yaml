apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-local-dns
  namespace: kube-system
  labels:
    k8s-app: node-local-dns
    app.kubernetes.io/managed-by: netsteward
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: kube-dns-upstream
  namespace: kube-system
  labels:
    k8s-app: kube-dns-upstream
    app.kubernetes.io/managed-by: netsteward
spec:
  selector:
    app: dns
  ports:
  - name: dns
    port: 53
    protocol: UDP
    targetPort: 1053
  - name: dns-tcp
    port: 53
    protocol: TCP
    targetPort: 1053
  ipFamilies:
  - IPv6
---
apiVersion: v1
kind: Service
metadata:
  name: node-local-dns
  namespace: kube-system
  labels:
    k8s-app: node-local-dns
    app.kubernetes.io/managed-by: netsteward
  annotations:
    prometheus.io/port: '9253'
    prometheus.io/scrape: 'true'
spec:
  clusterIP: None
  selector:
    k8s-app: node-local-dns
  ports:
  - name: metrics
    port: 9253
    protocol: TCP
    targetPort: 9253
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-local-dns
  namespace: kube-system
  labels:
    k8s-app: node-local-dns
    app.kubernetes.io/managed-by: netsteward
  annotations:
    netsteward.dev/client-addresses: '{"key":"0123456789abcdef0123456789abcdef","listening":["fd00::a","fd00:10:96::a"],"hidden":"netsteward
      is not known to be the server at fd00:10:96::a"}'
data:
  Corefile: |
    cluster.local:53 {
        bind fd00::a fd00:10:96::a
        errors
        reload 5s
        loop
        prometheus :9253
        cache {
            success 9984 30
            denial 9984 5
        }
        forward . __PILLAR__CLUSTER__DNS__ {
            force_tcp
        }
        health [fd00::a]:8080
    }
    in-addr.arpa:53 {
        bind fd00::a fd00:10:96::a
        errors
        reload 5s
        loop
        prometheus :9253
        cache {
            success 9984 30
            denial 9984 30
        }
        forward . __PILLAR__CLUSTER__DNS__ {
            force_tcp
        }
    }
    ip6.arpa:53 {
        bind fd00::a fd00:10:96::a
        errors
        reload 5s
        loop
        prometheus :9253
        cache {
            success 9984 30
            denial 9984 30
        }
        forward . __PILLAR__CLUSTER__DNS__ {
            force_tcp
        }
    }
    .:53 {
        bind fd00::a fd00:10:96::a
        errors
        reload 5s
        loop
        prometheus :9253
        cache 30
        forward . __PILLAR__UPSTREAM__SERVERS__
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-local-dns
  namespace: kube-system
  labels:
    k8s-app: node-local-dns
    app.kubernetes.io/managed-by: netsteward
  annotations:
    netsteward.dev/spec: a22ebc3c22b5f81c
spec:
  selector:
    matchLabels:
      k8s-app: node-local-dns
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        k8s-app: node-local-dns
      annotations:
        prometheus.io/port: '9253'
        prometheus.io/scrape: 'true'
        netsteward.dev/upstream-address: fd00:10:96::77
    spec:
      serviceAccountName: node-local-dns
      priorityClassName: system-node-critical
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
      - name: node-cache
        image: registry.k8s.io/dns/k8s-dns-node-cache:1.26.4
        imagePullPolicy: IfNotPresent
        args:
        - -localip
        - fd00::a,fd00:10:96::a
        - -conf
        - /etc/Corefile
        - -upstreamsvc
        - kube-dns-upstream
        - -health-port
        - '8080'
        - -pidfile
        - /tmp/node-cache.pid
        resources:
          requests:
            cpu: 25m
            memory: 5Mi
        securityContext:
          capabilities:
            add:
            - NET_ADMIN
        ports:
        - name: dns
          containerPort: 53
          protocol: UDP
        - name: dns-tcp
          containerPort: 53
          protocol: TCP
        - name: metrics
          containerPort: 9253
          protocol: TCP
        livenessProbe:
          httpGet:
            host: fd00::a
            path: /health
            port: 8080
          initialDelaySeconds: 60
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            host: fd00::a
            path: /health
            port: 8080
          timeoutSeconds: 5
        volumeMounts:
        - name: xtables-lock
          mountPath: /run/xtables.lock
        - name: config-volume
          mountPath: /etc/coredns
        - name: kube-dns-config
          mountPath: /etc/kube-dns
      volumes:
      - name: xtables-lock
        hostPath:
          path: /run/xtables.lock
          type: FileOrCreate
      - name: kube-dns-config
        configMap:
          name: kube-dns
          optional: true
      - name: config-volume
        configMap:
          name: node-local-dns
          items:
          - key: Corefile
            path: Corefile.base
