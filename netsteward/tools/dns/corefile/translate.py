"""Hands each plugin of a Corefile to its module, in the order in which CoreDNS runs them."""

import re
from collections.abc import Mapping

from netsteward.tools.dns.corefile.blocks import Carry, Server
from netsteward.tools.dns.corefile.plugins import acl, answers, cluster, process, rewrite, routes
from netsteward.tools.dns.corefile.plugins.hosts import Hosts
from netsteward.tools.dns.corefile.sources import Sources
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import NO_EQUIVALENT, NOT_GIVEN, Translation


def translate(sources: Sources) -> Translation:
    result = Translation(sources)
    server = Server(_without_imports(sources.directives(), result), result)
    hosts = Hosts(server, result)
    carried = {"forward", "proxy", "cache"}

    def carry(plugins: Mapping[str, Carry]) -> None:
        carried.update(plugins)
        for name, function in plugins.items():
            for plugin, block in server.directives(name):
                with result.carrying(plugin):
                    function(plugin, block, result)

    # Rules of different blocks never overlap, so only the order of the plugins matters.
    carry(process.PLUGINS | cluster.PLUGINS)
    carry({"dns64": answers.dns64, "acl": acl.carry, "rewrite": rewrite.carry})
    carry({"template": answers.template, "hosts": hosts.read})
    with hosts.coming_first():
        carry({"k8s_external": cluster.take_external, "kubernetes": cluster.take_own})
        carry({"multicluster": cluster.take_own})
        carry({"file": answers.zone_file})
        carry({"file": answers.take_zones})
        routes.Router(server, result).carry()
    process.finish(server, result)
    result.drop_held_back_rules()
    for block in server.blocks:
        for plugin in block.directive.options:
            if plugin.name not in carried:
                result.lose(plugin, NO_EQUIVALENT)
    return result


def _without_imports(directives: list[Directive], result: Translation) -> list[Directive]:
    """Takes out the imports that are still there, which have found no file, and reports them."""
    kept = []
    for each in directives:
        if each.name != "import":
            block = each.block and _without_imports(each.block, result)
            kept.append(Directive(each.line, each.words, block, each.file))
        elif re.search(r"[*?[]", " ".join(each.arguments)):
            result.note(each, "no file fits: if the cluster has coredns-custom, give that too")
        else:
            result.lose(each, NOT_GIVEN)
    return kept
