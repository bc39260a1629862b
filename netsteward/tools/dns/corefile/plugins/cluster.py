"""The plugins that answer from the cluster's objects. No I/O."""

from api.names import CLUSTERSET
from netsteward.tools.dns.corefile.blocks import Block, Carry
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import Translation
from netsteward.tools.dns.corefile.zones import (
    covers,
    is_reverse,
    overlap,
    range_of,
    topmost,
    zones_of,
)

_CONNECTION = "endpoint", "kubeconfig", "tls"
_DEFAULT_TTL = "5"
_TUNING = "apiserver_qps", "apiserver_burst", "apiserver_max_inflight", "startup_timeout"


def zones_of_kubernetes(plugin: Directive, block: Block) -> list[str]:
    ranges = [word for option in plugin.named("cidrs") for word in option.arguments]  # before 1.0
    return [*block.zones_for(plugin.values), *zones_of(ranges)]


def passed_on(plugin: Directive) -> list[str]:
    """The zones in which the plugin leaves the names that it lacks to the next one."""
    return [zone for it in plugin.named("fallthrough") for zone in zones_of(it.values) or [""]]


def claim_reverse(zones: list[str], result: Translation) -> None:
    result.extend_flag("--dns-reverse-cidrs", [range_of(zone) for zone in zones])
    result.reverse_zones += zones


def _kubernetes(plugin: Directive, block: Block, result: Translation) -> None:
    zones = zones_of_kubernetes(plugin, block)
    if result.domains and plugin.named(*_CONNECTION):
        effect = "the names of that cluster are not answered from it"
        result.lose(plugin, "only one cluster is read", effect=effect)
        return
    # In a narrower block, the domain is there only for the names that are rewritten into it.
    domains = [zone for zone in zones if not is_reverse(zone) and block.within([zone])]
    imported = zones_of(word for option in plugin.named("multicluster") for word in option.values)
    for domain in (each for each in domains if each not in imported):
        if not result.domains:
            result.set_flag("--cluster-domain", domain)
        elif domain in result.domains:
            continue
        elif overlap([domain], result.domains):
            raise ValueError(f"{domain} overlaps another cluster domain")
        else:
            result.extend_flag("--cluster-domain-aliases", [domain])
            result.note(plugin, "--cluster-domain should be the kubelets' domain, not an alias")
        result.domains.append(domain)

    def ignore(option: Directive) -> None:
        if option.value != "empty_service":
            raise ValueError("only empty_service can be ignored")
        result.set_flag("--dns-ignore-empty-services")

    for option in plugin.named("endpoint_pod_names", "ignore", "pods", "ttl"):
        if not all(each.named(option.name) for each, _ in block.server.directives("kubernetes")):
            result.note(option, "it now holds for the other kubernetes blocks too", plugin.name)
    for option in plugin.named("multicluster"):
        with result.carrying(option, plugin.name):
            _serve_imports(overlap(imported, domains), result)
    result.options(
        plugin,
        pods=lambda it: result.set_flag("--dns-pods", it.value),
        ttl=lambda it: result.set_flag("--dns-ttl", it.value),
        endpoint_pod_names=lambda _: result.set_flag("--dns-endpoint-pod-names"),
        ignore=ignore,
        fallthrough=lambda it: _fall_through(it, domains, block, result),
        **{"except": result.noting(plugin, "left out: CoreDNS takes this only in forward")},
        **dict.fromkeys(("cidrs", "multicluster", "upstream", "resyncperiod", *_TUNING)),
        **dict.fromkeys(_CONNECTION, result.noting(plugin, "netsteward reads its own cluster")),
    )
    reverse = block.within(zone for zone in zones if is_reverse(zone))
    through = passed_on(plugin)
    claim_reverse([it for it in reverse if not any(covers(zone, it) for zone in through)], result)


def _multicluster(plugin: Directive, block: Block, result: Translation) -> None:
    """Translates the plugin that served ServiceImports before `kubernetes` did."""
    _serve_imports(zones := block.within(block.zones_for(plugin.values)), result)
    result.options(plugin, fallthrough=lambda it: _fall_through(it, zones, block, result))


def _serve_imports(zones: list[str], result: Translation) -> None:
    if CLUSTERSET in zones:
        result.set_flag("--dns-multicluster")
    if set(zones) - {CLUSTERSET}:
        raise ValueError(f"ServiceImports are served only in {CLUSTERSET}")


def _fall_through(option: Directive, domains: list[str], block: Block, result: Translation) -> None:
    """Lets the names that the cluster lacks go on, where a `forward` of the block takes them."""
    zones = overlap(zones_of(option.values) or [""], domains)
    files = [zone for each in block.named("file") for zone in block.zones_for(each.arguments[1:])]
    if overlap(zones, files):
        raise ValueError("a zone file cannot add to the cluster's names")
    forwarded = [
        zone
        for each in block.named("forward", "proxy")
        for zone in overlap(zones, zones_of(each.arguments[:1]))
        if not any(
            covers(it, zone) for line in each.named("except") for it in zones_of(line.values)
        )
    ]
    forwarded = topmost(overlap(forwarded, result.own_domains))
    result.extend_flag("--dns-cluster-fallthrough", forwarded)
    result.fallthrough += forwarded
    for zone in set(zones) - set(forwarded):
        reason = f"names within {zone} that no forward takes get NXDOMAIN, not SERVFAIL"
        result.note(option, reason, "kubernetes")


def _external(plugin: Directive, block: Block, result: Translation) -> None:
    if not block.named("kubernetes"):
        raise ValueError("it answers nothing without kubernetes in the same block")
    zones = block.zones_for(plugin.values)
    domains = [zone for zone in zones if not is_reverse(zone) and block.gets(zone)]
    if overlap(domains, result.own_domains):
        raise ValueError("its zone overlaps the cluster domain")
    result.extend_flag("--dns-load-balancer-domains", domains)
    if any(map(is_reverse, zones)):
        result.lose(plugin, "it has a reverse zone", effect="external addresses have no PTR")
    ttls = [option.value for option in plugin.named("ttl")] or [_DEFAULT_TTL]
    if ttls[-1] != result.flags.get("--dns-ttl", _DEFAULT_TTL):
        result.note(plugin, f"these names have the TTL of --dns-ttl, not {ttls[-1]}")

    def fallthrough(option: Directive) -> None:
        if not overlap(through := passed_on(plugin), domains):
            return
        if not all(any(covers(zone, each) for zone in through) for each in domains):
            raise ValueError("all of its zones fall through, or none")
        result.set_flag("--dns-load-balancer-fallthrough")
        reason = "the zone's own name, its name server and NAMESPACE.ZONE are forwarded too"
        result.note(option, reason, plugin.name)

    def apex(option: Directive) -> None:
        if option.value != "dns":
            raise ValueError("the name server has a fixed name")

    result.options(
        plugin,
        fallthrough=fallthrough,
        headless=lambda _: result.set_flag("--dns-load-balancer-headless"),
        apex=apex,
        ttl=None,
    )


def _federation(plugin: Directive, _: Block, result: Translation) -> None:
    for entry in plugin.options:
        with result.carrying(entry, plugin.name):
            if entry.name != "upstream":
                result.validate("federations", f"{entry.name}={entry.value}")
                result.federations[entry.name] = entry.value


def _autopath(plugin: Directive, block: Block, result: Translation) -> None:
    if plugin.arguments[-1:] != ["@kubernetes"]:
        raise ValueError("only the search paths of pods are known")
    pods = [it.arguments for each in block.named("kubernetes") for it in each.named("pods")]
    if pods == [["verified"]]:
        result.set_flag("--dns-autopath")
        if result.fallthrough:
            result.note(plugin, "where names fall through, pods walk their search paths themselves")
    else:
        result.note(plugin, "left out: without `pods verified` it does nothing in CoreDNS")


def take_external(plugin: Directive, block: Block, result: Translation) -> None:
    if block.named("kubernetes") and "--dns-load-balancer-fallthrough" not in result.flags:
        block.taken += block.zones_for(plugin.values)


def take_own(plugin: Directive, block: Block, result: Translation) -> None:
    block.taken += [it for it in zones_of_kubernetes(plugin, block) if it in result.closed_zones]


PLUGINS: dict[str, Carry] = {
    "kubernetes": _kubernetes,
    "multicluster": _multicluster,
    "k8s_external": _external,
    "federation": _federation,
    "autopath": _autopath,
}
