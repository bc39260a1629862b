# Generated for the chart by `make generate`. Do not edit.
items:
- when:
  - controller:dns: 'true'
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: netsteward-dnspolicy-viewer
      labels:
        app.kubernetes.io/name: netsteward
        rbac.authorization.k8s.io/aggregate-to-view: 'true'
    rules:
    - apiGroups:
      - netsteward.dev
      resources:
      - dnspolicies
      verbs:
      - get
      - list
      - watch
- when:
  - controller:dns: 'true'
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: netsteward-dnspolicy-editor
      labels:
        app.kubernetes.io/name: netsteward
        rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rules:
    - apiGroups:
      - netsteward.dev
      resources:
      - dnspolicies
      verbs:
      - create
      - delete
      - deletecollection
      - get
      - list
      - patch
      - update
      - watch
- when:
  - controller:egress: 'true'
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: netsteward-networkegress-viewer
      labels:
        app.kubernetes.io/name: netsteward
        rbac.authorization.k8s.io/aggregate-to-view: 'true'
    rules:
    - apiGroups:
      - netbird.io
      resources:
      - networkegresses
      verbs:
      - get
      - list
      - watch
- when:
  - controller:egress: 'true'
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: netsteward-networkegress-editor
      labels:
        app.kubernetes.io/name: netsteward
    rules:
    - apiGroups:
      - netbird.io
      resources:
      - networkegresses
      verbs:
      - create
      - delete
      - deletecollection
      - get
      - list
      - patch
      - update
      - watch
- when:
  - controller:nodelocaldns: 'true'
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: netsteward-nodelocaldns-viewer
      labels:
        app.kubernetes.io/name: netsteward
        rbac.authorization.k8s.io/aggregate-to-view: 'true'
    rules:
    - apiGroups:
      - addons.x-k8s.io
      resources:
      - nodelocaldns
      verbs:
      - get
      - list
      - watch
