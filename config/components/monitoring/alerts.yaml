apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: netsteward
  namespace: netsteward-system
  labels: {app.kubernetes.io/name: netsteward}
spec:
  groups:
  - name: netsteward-dns
    rules:
    - alert: NetstewardDown
      expr: absent(up{job="netsteward"} == 1)
      for: 2m
      labels: {severity: critical}
      annotations:
        summary: No replica can be scraped, so the cluster may have no DNS.
        description: >-
          Run `kubectl get pods -A -l app.kubernetes.io/name=netsteward`, and describe the pods
          that are not Ready. If all are Ready, the fault is between Prometheus and the metrics
          port. If you took over kube-dns, scaling CoreDNS up restores DNS meanwhile.
          See docs/troubleshooting.md#no-name-resolves
    - alert: NetstewardNotRedundant
      expr: sum(up{job="netsteward"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: One replica is left, and DNS stops if it does.
        description: >-
          Describe the missing pod. If it is Pending, make room on another node; if it was
          OOMKilled, raise the memory limit.
          See docs/troubleshooting.md#a-replica-is-missing-or-restarts
    - alert: NetstewardDnsErrors
      expr: >-
        sum(rate(coredns_dns_responses_total{job="netsteward", rcode="SERVFAIL"}[5m]))
        / sum(rate(coredns_dns_responses_total{job="netsteward"}[5m])) > 0.03
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: More than 3% of DNS answers are SERVFAIL.
        description: >-
          Most often an upstream or a stub domain's server does not answer; the log names it.
          `netsteward explain dns NAME` shows where a name is sent. Repair that server, or replace
          it in the DNS ConfigMap.
          See docs/troubleshooting.md#outside-names-fail
    - alert: NetstewardDnsSlow
      expr: >-
        histogram_quantile(0.99,
        sum by (le) (rate(coredns_dns_request_duration_seconds_bucket{job="netsteward"}[5m]))) > 1
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: One DNS query in a hundred takes more than a second.
        description: >-
          Look at the dashboard's upstream latency. If one server is slow, repair or replace it.
          If none is and a replica uses nearly a whole core, add replicas.
          See docs/troubleshooting.md#lookups-are-slow-or-refused
    - alert: NetstewardDnsConfigInvalid
      expr: max(netsteward_dnsconfig_invalid) == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: The DNS ConfigMap is being ignored, and the last good one is in force.
        description: >-
          `kubectl -n kube-system events --for configmap/kube-dns` names the key and the fault.
          Correct it; `netsteward check FILE` tests an edit before you apply it.
          See docs/troubleshooting.md#a-dns-change-has-no-effect
  - name: netsteward-manager
    rules:
    - alert: NetstewardCacheStale
      expr: netsteward_watch_age_seconds > 120
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: "{{ $labels.pod }} has had no news of {{ $labels.watch }} for minutes."
        description: >-
          It goes on with what it last saw, so new Services and rules have no effect. Its log has
          the cause: an API server that it cannot reach, a missing right or a missing CRD.
          See docs/troubleshooting.md#a-dns-change-has-no-effect
    - alert: NetstewardNoLeader
      expr: max(leader_election_master_status{job="netsteward"}) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: No replica holds the Lease. DNS works, but nothing is reconciled.
        description: >-
          Check that the replicas reach the API server, and see who holds the Lease with
          `kubectl -n netsteward-system get lease netsteward`.
          See docs/troubleshooting.md#a-resource-does-not-become-ready
    - alert: NetstewardControllerDegraded
      expr: netsteward_controller_up == 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.name }} reports a problem in {{ $labels.pod }}."
        description: >-
          The pod's log and its /readyz?verbose say what is wrong. The other controllers carry on.
          See docs/troubleshooting.md#a-resource-does-not-become-ready
    - alert: NetstewardReconcileErrors
      expr: >-
        sum by (controller)
        (rate(controller_runtime_reconcile_errors_total{job="netsteward"}[10m])) > 0
      for: 20m
      labels: {severity: warning}
      annotations:
        summary: Passes of {{ $labels.controller }} keep failing.
        description: >-
          `netsteward status` lists the resources that are not Ready, each with its cause, such as
          a quota or an admission webhook. They are retried once that is removed.
          See docs/troubleshooting.md#a-resource-does-not-become-ready
    - alert: NetstewardForbidden
      expr: sum(rate(rest_client_requests_total{job="netsteward", code="403"}[10m])) > 0
      for: 20m
      labels: {severity: warning}
      annotations:
        summary: The API server keeps refusing netsteward's requests.
        description: >-
          The log names the verb and resource to grant. After an upgrade or a change of flags,
          apply the manifests again: the roles depend on both.
          See docs/troubleshooting.md#a-resource-does-not-become-ready
    - alert: NetstewardMemoryHigh
      expr: process_resident_memory_bytes{job="netsteward"} > 0.8 * 2^30
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.pod }} uses over 80% of the default memory limit, 1 GiB."
        description: >-
          Every replica holds the same records, so all may be killed at once. Raise the limit,
          and this threshold with it. The dashboard's cached objects show what grew.
          See docs/troubleshooting.md#a-replica-is-missing-or-restarts
  - name: netsteward-firewall
    rules:
    - alert: NetstewardFirewallNotEnforced
      expr: max(netsteward_firewall_unenforced) > 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: Some nodes are not known to enforce their firewall's current rules.
        description: >-
          `netsteward status` names the firewall, the nodes and the cause: a node that rebooted or
          is not Ready, an agent that is gone or too old, refused rules or a halted rollout.
          See docs/troubleshooting.md#a-firewall-is-not-enforced
    - alert: NetstewardFirewallRolloutSlow
      expr: max(netsteward_firewall_rollouts) > 0
      for: 2h
      labels: {severity: warning}
      annotations:
        summary: A firewall's rollout has been under way for two hours.
        description: >-
          `kubectl get clusterfirewalls` shows the step, and the nodes that it waits for. Repair
          their agents, or leave those nodes out with the firewall's nodeSelector.
          See docs/troubleshooting.md#a-firewall-change-stops-or-is-undone
  - name: netsteward-agent
    rules:
    - alert: NetstewardFirewallRolledBack
      expr: increase(netsteward_firewall_rollbacks_total[15m]) > 0
      labels: {severity: warning}
      annotations:
        summary: A firewall change cut {{ $labels.node }} off from the API server, and was undone.
        description: >-
          The node keeps its earlier rules. `kubectl get nodefirewalls` shows the stalled ones with
          the reason. Correct the ClusterFirewall; `netsteward explain packet` shows which rule
          decides a packet.
          See docs/troubleshooting.md#a-firewall-change-stops-or-is-undone
    - alert: NetstewardFirewallTampered
      expr: increase(netsteward_firewall_repairs_total[30m]) > 2
      labels: {severity: warning}
      annotations:
        summary: Something on {{ $labels.node }} keeps changing netsteward's nftables table.
        description: >-
          The agent repairs it each time, but the node is unprotected until then. Look for a
          service that flushes the whole ruleset, such as nftables.service, and make it spare ours.
          See docs/troubleshooting.md#a-firewall-is-not-enforced
  - name: netsteward-relay
    rules:
    - alert: NetstewardEgressTargetDown
      # The newest dial of all the router's pods failed, and was made in the last two hours.
      expr: >-
        max by (namespace, router, protocol, dest)
        (netsteward_relay_last_dial_timestamp_seconds{result="failed"} > time() - 7200)
        == max by (namespace, router, protocol, dest) (netsteward_relay_last_dial_timestamp_seconds)
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "Router {{ $labels.router }} cannot reach {{ $labels.dest }}."
        description: >-
          No dial has worked for 15 minutes. `netsteward explain egress NAMESPACE/NAME --dial` tries
          again, and says whether the name, the route or the server is at fault.
          See docs/troubleshooting.md#an-egress-carries-no-traffic
