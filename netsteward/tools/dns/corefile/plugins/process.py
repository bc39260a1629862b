"""The plugins that concern the process, and no name in particular. No I/O."""

import re

from netsteward.tools.dns.corefile.blocks import Block, Carry, Server
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import Translation

_CLASSES = "success", "denial", "error"
_TAKEN_PORTS = "53", "1053", "8081", "8082"  # DNS, probes and live views, in the install's pods


def _built_in(plugin: Directive, _: Block, result: Translation) -> None:
    result.options(plugin, consolidate=None, stacktrace=None)


def _not_needed(plugin: Directive, _: Block, result: Translation) -> None:
    result.note(plugin, "left out: it concerns CoreDNS's process, and changes no answer")


def _loadbalance(plugin: Directive, *_: object) -> None:
    if plugin.arguments not in ([], ["round_robin"]) or plugin.options:
        raise ValueError("addresses are always rotated evenly")


def _probe(plugin: Directive, _: Block, result: Translation) -> None:
    if plugin.arguments:
        result.note(plugin, "the probes are /healthz and /readyz on --health-probe-bind-address")
    result.options(
        plugin, lameduck=lambda it: result.set_flag("--dns-lameduck", it.value), monitor=None
    )


def _prometheus(plugin: Directive, _: Block, result: Translation) -> None:
    host, _colon, port = (plugin.arguments or ["localhost:9153"])[0].rpartition(":")
    if port in _TAKEN_PORTS:
        raise ValueError(f"netsteward's pods use port {port} for something else")
    result.set_flag("--metrics-bind-address", f":{port}")
    if not re.fullmatch(r"|0\.0\.0\.0|\[::\]|\[?\{[$%].*\}\]?", host):  # a variable is the pod's
        result.note(plugin, f"metrics are served on the pod's own address, not only on {host}")


def _bufsize(plugin: Directive, _: Block, result: Translation) -> None:
    result.set_flag("--dns-udp-size", plugin.value if plugin.arguments else "1232")


def _chaos(plugin: Directive, block: Block, result: Translation) -> None:
    if block.gets("hostname.bind") or block.gets("id.server"):
        result.set_flag("--dns-identify")
    if any(map(block.gets, ("version.bind", "version.server", "authors.bind"))):
        raise ValueError("only hostname.bind and id.server are answered")


def _log(plugin: Directive, block: Block, result: Translation) -> None:
    classes = {word for option in plugin.named("class") for word in option.arguments}
    result.options(plugin, **{"class": None})
    if not classes or "all" in classes:
        classes = set(_CLASSES)
    if not classes.issubset(_CLASSES):
        raise ValueError(f"a class is one of all, {', '.join(_CLASSES)}")
    # `stdout` is from the time when the plugin took a file.
    names = [word for word in plugin.arguments if "{" not in word and word != "stdout"]
    if "" not in block.zones or (names and "." not in names):
        wanted = {f"{each}s" for each in classes}
        logged = (result.flags.get("--dns-log") or "").split(",")
        if "--dns-log-queries" not in result.flags and not wanted.issubset(logged):
            result.note(plugin, "not logged: the log is for all zones, and `dns tap` shows one")
        return
    if any("{" in word for word in plugin.arguments):
        result.note(plugin, "the log has its own format")
    if "success" not in classes:
        result.extend_flag("--dns-log", sorted(f"{each}s" for each in classes))
        return
    result.set_flag("--dns-log-queries")
    if len(classes) < len(_CLASSES):
        result.note(plugin, "every query is logged, whatever its class")


def finish(server: Server, result: Translation) -> None:
    if server.blocks and (first := server.blocks[0]).port != "53":
        reason = f"netsteward does not listen on {first.port}: its install sets the port"
        result.note(first.directive, f"{reason}, and `manifests --from-cluster` follows kube-dns")
    if result.domains:
        result.flags.setdefault("--dns-pods", "disabled")
    for name in result.sources.unread():
        result.note(Directive(1, [name], file=name), "left out, since the Corefile never reads it")


PLUGINS: dict[str, Carry] = {
    "health": _probe,
    "ready": _probe,
    "prometheus": _prometheus,
    "log": _log,
    "bufsize": _bufsize,
    "chaos": _chaos,
    "loadbalance": _loadbalance,
    **dict.fromkeys(("errors", "loop", "reload", "root"), _built_in),
    **dict.fromkeys(
        ("bind", "cancel", "debug", "metadata", "multisocket", "pprof", "timeouts"), _not_needed
    ),
}
