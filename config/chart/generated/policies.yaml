# Generated for the chart by `make generate`. Do not edit.
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: netsteward-firewall-entries
    labels:
      app.kubernetes.io/name: netsteward
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
      - operations:
        - CREATE
        - UPDATE
        apiGroups:
        - netsteward.dev
        apiVersions:
        - '*'
        resources:
        - clusterfirewalls
        - nodefirewalls
        - addresssets
    matchConditions:
    - name: entries-change
      expression: 'oldObject == null || (has(dyn(object.spec).clusterRules) ? dyn(object.spec).clusterRules
        : has(dyn(object.spec).rules) ? dyn(object.spec).rules : dyn([dyn(object.spec)])) != (has(dyn(oldObject.spec).clusterRules)
        ? dyn(oldObject.spec).clusterRules : has(dyn(oldObject.spec).rules) ? dyn(oldObject.spec).rules
        : dyn([dyn(oldObject.spec)])) || oldObject == null || object.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue('''')
        != oldObject.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue('''')'
    variables:
    - name: lists
      expression: 'oldObject == null || (has(dyn(object.spec).clusterRules) ? dyn(object.spec).clusterRules
        : has(dyn(object.spec).rules) ? dyn(object.spec).rules : dyn([dyn(object.spec)])) != (has(dyn(oldObject.spec).clusterRules)
        ? dyn(oldObject.spec).clusterRules : has(dyn(oldObject.spec).rules) ? dyn(oldObject.spec).rules
        : dyn([dyn(oldObject.spec)])) ? (has(dyn(object.spec).clusterRules) ? dyn(object.spec).clusterRules
        : has(dyn(object.spec).rules) ? dyn(object.spec).rules : dyn([dyn(object.spec)])) : dyn([])'
    - name: bare
      expression: 'oldObject == null || object.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue('''')
        != oldObject.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue('''')
        ? object.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue('''').find(r''"(nodeSelector|matchLabels)":\{[^{}]*:null'')
        : '''''
    validations:
    - expression: variables.lists.all(r, !has(r.sources) || r.sources.all(e, !e.matches(r'(^|:)0\d+\.|\.0\d')))
      message: an entry of sources has a leading zero, which some programs read as octal
      messageExpression: '''sources: '' + string(variables.lists.filter(r, !(!has(r.sources) || r.sources.all(e,
        !e.matches(r''(^|:)0\d+\.|\.0\d''))))[0].sources.filter(e, !(!e.matches(r''(^|:)0\d+\.|\.0\d'')))[0])
        + '' has a leading zero, which some programs read as octal'''
    - expression: variables.lists.all(r, !has(r.destinations) || r.destinations.all(e, !e.matches(r'(^|:)0\d+\.|\.0\d')))
      message: an entry of destinations has a leading zero, which some programs read as octal
      messageExpression: '''destinations: '' + string(variables.lists.filter(r, !(!has(r.destinations)
        || r.destinations.all(e, !e.matches(r''(^|:)0\d+\.|\.0\d''))))[0].destinations.filter(e, !(!e.matches(r''(^|:)0\d+\.|\.0\d'')))[0])
        + '' has a leading zero, which some programs read as octal'''
    - expression: variables.lists.all(r, !has(r.addresses) || r.addresses.all(e, !e.matches(r'(^|:)0\d+\.|\.0\d')))
      message: an entry of addresses has a leading zero, which some programs read as octal
      messageExpression: '''addresses: '' + string(variables.lists.filter(r, !(!has(r.addresses) || r.addresses.all(e,
        !e.matches(r''(^|:)0\d+\.|\.0\d''))))[0].addresses.filter(e, !(!e.matches(r''(^|:)0\d+\.|\.0\d'')))[0])
        + '' has a leading zero, which some programs read as octal'''
    - expression: variables.lists.all(r, !has(r.sources) || r.sources.all(e, !e.matches(r'^[^/]*\w{5}')))
      message: an entry of sources has a group of more than four digits
      messageExpression: '''sources: '' + string(variables.lists.filter(r, !(!has(r.sources) || r.sources.all(e,
        !e.matches(r''^[^/]*\w{5}''))))[0].sources.filter(e, !(!e.matches(r''^[^/]*\w{5}'')))[0]) + ''
        has a group of more than four digits'''
    - expression: variables.lists.all(r, !has(r.destinations) || r.destinations.all(e, !e.matches(r'^[^/]*\w{5}')))
      message: an entry of destinations has a group of more than four digits
      messageExpression: '''destinations: '' + string(variables.lists.filter(r, !(!has(r.destinations)
        || r.destinations.all(e, !e.matches(r''^[^/]*\w{5}''))))[0].destinations.filter(e, !(!e.matches(r''^[^/]*\w{5}'')))[0])
        + '' has a group of more than four digits'''
    - expression: variables.lists.all(r, !has(r.addresses) || r.addresses.all(e, !e.matches(r'^[^/]*\w{5}')))
      message: an entry of addresses has a group of more than four digits
      messageExpression: '''addresses: '' + string(variables.lists.filter(r, !(!has(r.addresses) || r.addresses.all(e,
        !e.matches(r''^[^/]*\w{5}''))))[0].addresses.filter(e, !(!e.matches(r''^[^/]*\w{5}'')))[0]) +
        '' has a group of more than four digits'''
    - expression: variables.lists.all(r, !has(r.ports) || r.ports.all(e, type(e) == int || !e.contains('-')
        || int(e.split('-')[0]) <= int(e.split('-')[1])))
      message: 'an entry of ports is a falling range: put the lower port first'
      messageExpression: '''ports: '' + string(variables.lists.filter(r, !(!has(r.ports) || r.ports.all(e,
        type(e) == int || !e.contains(''-'') || int(e.split(''-'')[0]) <= int(e.split(''-'')[1]))))[0].ports.filter(e,
        !(type(e) == int || !e.contains(''-'') || int(e.split(''-'')[0]) <= int(e.split(''-'')[1])))[0])
        + '' is a falling range: put the lower port first'''
    - expression: '!(oldObject == null || object.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue('''')
        != oldObject.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue(''''))
        || !object.metadata.?annotations[?''kubectl.kubernetes.io/last-applied-configuration''].orValue('''').matches(r''"(pods|podSelector|namespaceSelector|destinationNames)":null'')'
      message: 'pods, one of its selectors, or destinationNames has no value, so kubectl drops it and
        the rules match more: give it one, such as {} for all pods'
    - expression: variables.bare == ''
      message: 'a key of a selector has no value, so kubectl drops it and more nodes are selected: write
        ""'
      messageExpression: '''the selector key '' + variables.bare.find(r''"[^"]*":null$'').replace('':null'',
        '''') + '' has no value, so kubectl drops it and more nodes are selected: write ""'''
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: netsteward-firewall-entries
    labels:
      app.kubernetes.io/name: netsteward
  spec:
    policyName: netsteward-firewall-entries
    validationActions:
    - Deny
