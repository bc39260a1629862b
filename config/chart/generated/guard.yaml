# Generated for the chart by `make generate`. Do not edit.
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: netsteward-cluster-dns
    annotations:
      helm.sh/resource-policy: keep
      kustomize.toolkit.fluxcd.io/prune: disabled
      argocd.argoproj.io/sync-options: Prune=false,Delete=false
    labels:
      app.kubernetes.io/name: netsteward
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
      - operations:
        - CREATE
        apiGroups:
        - ''
        apiVersions:
        - '*'
        resources:
        - configmaps
        resourceNames:
        - netsteward-uninstall
      - operations:
        - CREATE
        apiGroups:
        - policy
        apiVersions:
        - '*'
        resources:
        - poddisruptionbudgets
        resourceNames:
        - netsteward
      - operations:
        - CREATE
        apiGroups:
        - ''
        apiVersions:
        - '*'
        resources:
        - services
        resourceNames:
        - netsteward-dns
        - netsteward-metrics
      - operations:
        - CREATE
        - DELETE
        apiGroups:
        - ''
        apiVersions:
        - '*'
        resources:
        - serviceaccounts
        resourceNames:
        - netsteward
      - operations:
        - CREATE
        - UPDATE
        - DELETE
        apiGroups:
        - apps
        apiVersions:
        - '*'
        resources:
        - deployments
        - deployments/scale
        resourceNames:
        - netsteward
      - operations:
        - DELETE
        apiGroups:
        - ''
        apiVersions:
        - '*'
        resources:
        - namespaces
        resourceNames:
        - <namespace>
      - operations:
        - DELETE
        apiGroups:
        - ''
        apiVersions:
        - '*'
        resources:
        - services
        resourceNames:
        - <dns-service>
      - operations:
        - DELETE
        apiGroups:
        - rbac.authorization.k8s.io
        apiVersions:
        - '*'
        resources:
        - clusterroles
        - roles
        - clusterrolebindings
        - rolebindings
        resourceNames:
        - netsteward-dns
        - netsteward-dnsconfig
      - operations:
        - UPDATE
        apiGroups:
        - rbac.authorization.k8s.io
        apiVersions:
        - '*'
        resources:
        - clusterrolebindings
        - rolebindings
        resourceNames:
        - netsteward-dns
        - netsteward-dnsconfig
        - netsteward-egress
        - netsteward-firewall
        - netsteward-nodelocaldns
        - netsteward-election
    paramKind:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
    variables:
    - name: ready
      expression: '(dyn(params).endpoints == null ? [] : params.endpoints).filter(e, e.?conditions.?ready.orValue(true)).map(e,
        e.?targetRef.?name.orValue(''''))'
    - name: serving
      expression: variables.ready.exists(pod, pod.startsWith('netsteward-'))
    - name: others
      expression: variables.ready.exists(pod, !pod.startsWith('netsteward-'))
    - name: deletes
      expression: 'request.operation == ''DELETE'' ? request.?namespace.orValue('''') == ''<dns-namespace>''
        || request.kind.group == ''rbac.authorization.k8s.io'' || request.kind.kind == ''Namespace'' :
        request.name == ''netsteward-uninstall'''
    - name: selector
      expression: dyn(<dns-labels>)
    - name: stops
      expression: request.resource.resource == 'deployments' && request.?namespace.orValue('') == '<dns-namespace>'
        && request.operation == 'UPDATE' && dyn(oldObject).spec.?replicas.orValue(0) > 0 && variables.selector.all(k,
        dyn(oldObject).spec.?template.metadata.labels.orValue(variables.selector)[?k].orValue('') == variables.selector[k])
        && !(dyn(object).spec.?replicas.orValue(0) > 0 && variables.selector.all(k, dyn(object).spec.?template.metadata.labels.orValue(variables.selector)[?k].orValue('')
        == variables.selector[k]))
    - name: moves
      expression: 'request.operation == ''CREATE'' ? request.namespace == ''<namespace>''
        && !(request.?namespace.orValue('''') == ''<dns-namespace>'') : request.operation == ''UPDATE''
        && dyn(oldObject).?subjects.orValue([]).exists(s, s.?namespace.orValue('''') == ''<dns-namespace>'')
        && !(dyn(object).?subjects.orValue([]).exists(s, s.?namespace.orValue('''') == ''<dns-namespace>''))'
    - name: kubectl
      expression: dyn(request.options).?fieldManager.orValue('').startsWith('kubectl')
    validations:
    - expression: '!(variables.serving && !variables.others && (variables.deletes || variables.stops ||
        variables.moves))'
      message: 'only netsteward serves <dns-namespace>/<dns-service>, so the cluster would lose its DNS:
        first restore CoreDNS, or to override, set the binding netsteward-cluster-dns to Warn'
      reason: Forbidden
    - expression: '!(variables.serving && variables.moves && variables.kubectl)'
      message: 'netsteward serves <dns-namespace>/<dns-service>, and this would take those pods'' rights
        away: add --kube-dns, or first delete the Deployment <dns-namespace>/netsteward'
      reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: netsteward-cluster-dns
    annotations:
      helm.sh/resource-policy: keep
      kustomize.toolkit.fluxcd.io/prune: disabled
      argocd.argoproj.io/sync-options: Prune=false,Delete=false
    labels:
      app.kubernetes.io/name: netsteward
  spec:
    policyName: netsteward-cluster-dns
    validationActions:
    - Deny
    paramRef:
      namespace: <dns-namespace>
      selector:
        matchLabels:
          kubernetes.io/service-name: <dns-service>
      parameterNotFoundAction: Allow
