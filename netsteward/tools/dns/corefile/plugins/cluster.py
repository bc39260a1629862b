"""The plugins that answer from the cluster's objects. No I/O."""

from netsteward.tools.dns.corefile.blocks import Block, Carry
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import Translation
from netsteward.tools.dns.corefile.zones import covers, is_reverse, overlap, range_of, zones_of

_CONNECTION = "endpoint", "kubeconfig", "tls"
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
    for domain in domains:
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

    def fallthrough(option: Directive) -> None:
        if overlap(zones_of(option.values) or [""], domains):
            raise ValueError("unknown names of the cluster domain are never forwarded")

    def misplaced(option: Directive) -> None:
        result.note(option, "left out: CoreDNS takes this only in forward", plugin.name)

    result.options(
        plugin,
        pods=lambda it: result.set_flag("--dns-pods", it.value),
        ttl=lambda it: result.set_flag("--dns-ttl", it.value),
        fallthrough=fallthrough,
        **{"except": misplaced},
        **dict.fromkeys(("cidrs", "upstream", "resyncperiod", *_TUNING)),
        **dict.fromkeys(_CONNECTION, result.noting(plugin, "netsteward reads its own cluster")),
    )
    reverse = block.within(zone for zone in zones if is_reverse(zone))
    through = passed_on(plugin)
    claim_reverse([it for it in reverse if not any(covers(zone, it) for zone in through)], result)


def _external(plugin: Directive, block: Block, result: Translation) -> None:
    if not block.named("kubernetes"):
        raise ValueError("it answers nothing without kubernetes in the same block")
    zones = block.zones_for(plugin.values)
    domains = [zone for zone in zones if not is_reverse(zone) and block.gets(zone)]
    if overlap(domains, result.cluster_domains):
        raise ValueError("its zone overlaps the cluster domain")
    result.extend_flag("--dns-load-balancer-domains", domains)
    if any(map(is_reverse, zones)):
        result.lose(plugin, "it has a reverse zone", effect="external addresses have no PTR")
    result.options(
        plugin,
        fallthrough=lambda _: result.set_flag("--dns-load-balancer-fallthrough"),
        ttl=result.noting(plugin, "these names have the TTL of --dns-ttl"),
        apex=result.noting(plugin, "the zone's name server is that of the cluster domain"),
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
    else:
        result.note(plugin, "left out: without `pods verified` it does nothing in CoreDNS")


def take_external(plugin: Directive, block: Block, _: Translation) -> None:
    if block.named("kubernetes") and not plugin.named("fallthrough"):
        block.taken += block.zones_for(plugin.values)


def take_own(plugin: Directive, block: Block, result: Translation) -> None:
    ours = [*result.domains, *result.reverse_zones]
    block.taken += [zone for zone in zones_of_kubernetes(plugin, block) if zone in ours]


PLUGINS: dict[str, Carry] = {
    "kubernetes": _kubernetes,
    "k8s_external": _external,
    "federation": _federation,
    "autopath": _autopath,
}
