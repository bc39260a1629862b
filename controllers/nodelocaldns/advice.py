"""What the user has to know or do, though the cache can be installed. No I/O."""

from collections.abc import Iterable, Iterator
from typing import Literal

from api.firewall.cluster import ClusterFirewall
from api.firewall.rule import FirewallRule
from api.meta import ConfigMap, Object
from api.nodelocaldns import DEFAULT_DNS_IP, REVERSE_ZONES, ClientAddresses, Sourced
from api.status import Condition
from api.wording import some
from controllers.nodelocaldns import routes
from controllers.nodelocaldns.corefile import CacheConfig
from controllers.nodelocaldns.discovery import UNKNOWN, addresses_of, is_ipv6
from controllers.nodelocaldns.scope import UPSTREAM, DaemonSet, DaemonSetStatus, Firewall, Service
from dataplane.nft.model.rules import PROTOCOL_NUMBERS, Protocol
from manager.runtime.plan import Outcome, Waiting

IN_USE = "InUse"
"""The condition that says whether pods' queries reach the cache."""
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


def why_not_intercept(mode: Sourced, kube_dns: Service | None, namespace: str) -> str | None:
    """Why the cache must leave the cluster DNS address alone, if there is a reason."""
    if mode.value == UNKNOWN:
        return f"kube-proxy's mode is unknown, as {mode.source} (spec.kubeProxyMode can say it)"
    if mode.value == "ipvs":
        return "kube-proxy is in IPVS mode, and holds the cluster DNS address itself"
    # Here kube-dns-upstream would have no endpoints, and the cache would cut every pod off.
    if kube_dns and kube_dns.metadata.namespace != namespace:
        return f"the DNS servers are in {kube_dns.metadata.namespace}, out of a selector's reach"
    if kube_dns and not kube_dns.spec.get("selector"):
        return f"the Service {kube_dns.metadata.name} has no selector to copy"
    return None


def in_use(
    settings: CacheConfig, obstacle: str | None, kubelet_server: str | None, pods: DaemonSet | None
) -> Condition:
    """The condition InUse. Advice for the kubelets is given even before there are pods."""
    status = pods.status if pods else DaemonSetStatus()
    is_asked = obstacle is None or kubelet_server == settings.dns_ip
    needs_pods = status.desired_number_scheduled or (is_asked and not status.observed_generation)
    if needs_pods and not status.number_available:
        return Condition(IN_USE, "False", "NoPods", "no pod of the cache is available")
    if obstacle is None:
        listening = f"the cache's pods take the cluster DNS address, {settings.cluster_ip}"
        return Condition(IN_USE, "True", "Intercepting", listening)
    if kubelet_server == settings.dns_ip:
        configured = (
            f"ConfigMap kubelet-config points pods at {settings.dns_ip}; a kubelet reads it when "
            "its node joins or is upgraded"
        )
        return Condition(IN_USE, "True", "KubeletConfigured", configured)
    return Condition(
        IN_USE,
        "False" if kubelet_server else "Unknown",
        "KubeletMustChange",
        f"kubelet's clusterDNS must be {settings.dns_ip} for pods to use the cache: {obstacle}",
    )


def address_warnings(settings: CacheConfig, kube_dns: Service | None) -> Iterator[Outcome]:
    if settings.intercepts and settings.cluster_ip not in addresses_of(kube_dns):
        yield Outcome(
            "UnknownClusterIP",
            f"no Service in this namespace has spec.clusterIP, {settings.cluster_ip}. The cache "
            f"takes that address all the same: check that {UPSTREAM} selects the DNS servers",
        )


def stub_warnings(
    config: ConfigMap | None, parsed: routes.ParsedConfig, served_by_us: bool
) -> Iterator[Outcome]:
    """What in the DNS ConfigMap neither the cache nor the cluster's DNS server can follow."""
    if config is None:
        return
    place = f"ConfigMap {config.metadata.namespace}/{config.metadata.name}"
    if parsed.fault:
        kept = "The node cache keeps the last good stub domains and upstreams"
        yield Outcome("InvalidStubDomains", f"{place} is invalid: {parsed.fault}. {kept}")
    if parsed.fault or served_by_us:
        return
    stubs = parsed.config.stub_domains
    passed_on = "so it asks cluster DNS, which follows that ConfigMap only if it is netsteward"
    named = [f"{it} for {stub}" for stub in stubs for it in stubs[stub] if not it.is_address]
    if named:
        yield Outcome(
            "StubServerByName",
            f"{place} gives a stub server by host name ({some(named)}). The node cache cannot "
            f"load that, {passed_on}",
        )
    for zone in sorted(stubs.keys() & REVERSE_ZONES):
        yield Outcome(
            "StubDomainClash",
            f"{place} has the stub domain {zone}. The cache has that zone already, {passed_on}",
        )


def client_warnings(passed: ClientAddresses, autopath: bool) -> Iterator[Outcome]:
    """Warns that autopath cannot see the pods. A policy that cannot says so in its own status."""
    if passed.hidden and autopath and not passed.asks_others:
        yield Outcome(
            "ClientsHidden",
            "--dns-autopath does nothing, for the cache hides the addresses of pods: "
            f"{passed.hidden}",
        )


def family_warnings(settings: CacheConfig, kube_dns: Service | None) -> Iterator[Outcome]:
    for address in addresses_of(kube_dns):
        if is_ipv6(address) != is_ipv6(settings.dns_ip) and not settings.secondary_addresses:
            example = "fd00::a" if is_ipv6(address) else DEFAULT_DNS_IP
            yield Outcome(
                "OneFamily",
                f"queries to the cluster DNS address {address} bypass the cache: set "
                f"spec.secondaryDNSIP, such as {example}, to serve that family too",
            )


def pod_security(namespace: Object | None) -> Waiting | None:
    level = namespace.metadata.labels.get(_POD_SECURITY, "privileged") if namespace else None
    if namespace is None or level == "privileged":
        return None
    name = namespace.metadata.name
    return Waiting(
        "PodSecurity",
        f"the namespace {name} enforces the Pod Security level {level}, which refuses the cache's "
        f"pods: run `kubectl label --overwrite namespace {name} {_POD_SECURITY}=privileged`",
    )


def firewall_warnings(firewalls: Iterable[Firewall]) -> Iterator[Outcome]:
    """Warns of a rule that stops the cache's own queries. The agent passes only those to it."""
    for protocol, firewall, rule in rules_against_queries(firewalls):
        yield Outcome(
            "QueriesDenied",
            f"the firewall rule {firewall}/{rule.name} stops the cache's own queries: put a rule "
            f"before it that allows Egress to {protocol} port 53, and to the DNS pods' port",
        )


def rules_against_queries(
    firewalls: Iterable[Firewall | ClusterFirewall], enforcing: str = ""
) -> Iterator[tuple[Literal["TCP", "UDP"], str, FirewallRule]]:
    """Yields each protocol in which the cache cannot ask, with the firewall and rule that stop it.

    The firewall named `enforcing` counts even in Audit mode.
    """
    rules = [
        (each.metadata.name, rule)
        for each in sorted(firewalls, key=lambda it: (it.spec.priority, it.metadata.name))
        if (each.spec.mode == "Enforce" or each.metadata.name == enforcing) and not each.spec.pods
        for rule in each.spec.cluster_rules
    ]
    for protocol in ("TCP", "UDP"):
        name, first = next((it for it in rules if _decides_queries(it[1], protocol)), ("", None))
        if first and first.action != "Allow":
            yield protocol, name, first


def _decides_queries(rule: FirewallRule, protocol: Protocol) -> bool:
    """Whether the rule takes the cache's queries. A narrow Allow is taken to, a narrow Deny not."""
    number = PROTOCOL_NUMBERS.get(rule.protocol, rule.protocol_number)
    if rule.direction != "Egress" or number not in (None, PROTOCOL_NUMBERS[protocol]):
        return False
    if rule.destination_names and not (rule.destinations or rule.destination_sets):
        return False
    spans = [[int(end) for end in str(port).split("-")] for port in rule.ports]
    if spans and not any(span[0] <= 53 <= span[-1] for span in spans):
        return False
    narrow = rule.destination_sets or rule.destinations
    return (
        rule.action == "Allow" or not narrow or any(it.endswith("/0") for it in rule.destinations)
    )
