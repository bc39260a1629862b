"""The links that only a relay knows of: its rules as loaded, and its dials. No I/O."""

from collections.abc import Iterator, Sequence

from api.egress.spec import PortStatus
from controllers.relay.view import LoadedRule, RelayView
from netsteward.tools.egress.links import Link

_WORKED = "connected", "answered"
_UNDECIDED = {
    "sent": "no reply has come yet: if one should, check the server and NetBird's policies",
    "resolved": "it may be dialled, but UDP has no handshake: send a real request",
}
_ADVICE = {
    "resolve": "check the host name, and that the router's pod can resolve it",
    "refused": "check that the server runs and listens on that port",
    "timeout": "check that the host is up, and that a NetBird policy lets the router reach it",
    "unreachable": "check that the NetBird peer is connected and has a route to the host",
    "denied": "use another target, or ask the router's owner to change the flag",
    "loop": "that is a loop; point the egress at the real server, and let no DNS rewrite of its "
    "name apply to the router's namespace",
    "limit": "raise that flag, or add router pods",
    "descriptors": "raise the relay's hard limit on open files",
}


def relay_links(relay: str, view: RelayView, ports: Sequence[PortStatus]) -> Iterator[Link]:
    loaded = {(each.rule.protocol, each.rule.port): each for each in view.rules}
    for port in ports:
        where = f"{port.protocol} port {port.forwarder_port}"
        found = loaded.get((port.protocol, port.forwarder_port))
        if found is None or found.rule.dest != port.dest:
            fault = f"leads to {found.rule.dest}, not {port.dest}" if found else "has no rule"
            cause = view.problem or "check its --configmap-name and --configmap-namespace"
            yield Link("relay", "broken", f"{where} {fault}: {cause}", relay)
        elif found.unbound:
            advice = "stop what holds it, or move --egress-port-range"
            yield Link(
                "relay", "broken", f"{where} is not bound ({found.unbound}): {advice}", relay
            )
        else:
            yield Link("relay", "ok", f"{where} leads to {port.dest}", relay)
            yield _target_link(relay, found)


def _target_link(relay: str, loaded: LoadedRule) -> Link:
    target, latest = f"{loaded.rule.protocol} {loaded.rule.dest}", loaded.latest
    if latest is None:
        return Link("target", "unknown", f"{target} has not been dialled yet: add --dial", relay)
    outcome = latest.outcome
    finding = f"{target}: {outcome} at {latest.time}, {latest.seconds_ago}s ago"
    if outcome in _WORKED:
        return Link("target", "ok", finding, relay, outcome, latest.time)
    if outcome in _UNDECIDED:
        finding += f"; {_UNDECIDED[outcome]}"
        return Link("target", "unknown", finding, relay, outcome, latest.time)
    advice = _ADVICE.get(outcome, "see the relay's log")
    finding += f" ({latest.detail}): {advice}"
    return Link("target", "broken", finding, relay, outcome, latest.time)
