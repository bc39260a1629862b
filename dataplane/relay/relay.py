"""Keeps a listener for each rule."""

import asyncio
import contextlib
from collections.abc import Iterable

import structlog

from dataplane.relay.addresses import Lookup, Resolver, system_lookup
from dataplane.relay.limits import Limits
from dataplane.relay.rules import Rule
from dataplane.relay.shared import Shared
from dataplane.relay.stats import RuleStats, describe
from dataplane.relay.tcp import TcpListener, first_to_connect
from dataplane.relay.udp import UdpListener, UdpPorts

log = structlog.get_logger()

_MAINTAIN_SECONDS = 1.0
_DRAINING_SESSION_IDLE = 2.0  # a UDP session has no end but silence


class Relay:
    """Serves a set of rules. Make it on the running loop, and keep `maintain` running."""

    def __init__(self, host: str, limits: Limits, lookup: Lookup = system_lookup) -> None:
        self._shared = Shared(host, limits, Resolver(lookup))
        self._udp_ports = UdpPorts()
        self._rules: dict[tuple[str, int], Rule] = {}
        self._listeners: dict[tuple[str, int], TcpListener | UdpListener] = {}
        self._former: set[Rule] = set()
        self._draining = False
        self.stats: dict[Rule, RuleStats] = {}
        """The counts of the present rules, and of former ones until their last connection ends."""
        self.unbound: dict[Rule, str] = {}
        """The rules whose port could not be bound, and why."""

    def set_rules(self, rules: Iterable[Rule]) -> None:
        """Replaces the rules. It touches only the listeners that differ, and no connection."""
        before = self._rules
        self._rules = {} if self._draining else {(rule.protocol, rule.port): rule for rule in rules}
        for key in before.keys() - self._rules.keys():
            if key in self._listeners:
                self._listeners[key].retire()
        self._former.update(rule for key, rule in before.items() if self._rules.get(key) != rule)
        self._shared.listening = set(self._rules)
        self.unbound = {rule: why for rule, why in self.unbound.items() if self._is_present(rule)}
        for key, rule in self._rules.items():
            if before.get(key) != rule:
                self._listen(rule)

    def set_own_addresses(self, addresses: Iterable[str]) -> None:
        """Names the addresses that lead back to this router, where a dial would be a loop."""
        self._shared.own_addresses = frozenset(addresses)

    def rule_on(self, protocol: str, port: int) -> Rule | None:
        return self._rules.get((protocol, port))

    async def probe(self, rule: Rule, seconds: float) -> None:
        """Dials as for a client, and notes the outcome. UDP has no handshake: it only resolves."""
        shared, stats = self._shared, self.stats[rule]
        try:
            async with asyncio.timeout(min(seconds, shared.limits.connect_seconds)):
                found = await shared.addresses(rule)
                if rule.protocol == "TCP":
                    (await first_to_connect(found)).close()
        except OSError as error:
            stats.note(*describe(error))
        else:
            stats.note("connected" if rule.protocol == "TCP" else "resolved")

    async def maintain(self) -> None:
        """Starts new connections' timers, binds again what failed, and expires idle sessions."""
        limits, new_connections = self._shared.limits, self._shared.new_connections
        idle = limits.session_idle_seconds
        while True:
            await asyncio.sleep(min(_MAINTAIN_SECONDS, idle / 2, limits.connect_seconds / 2))
            while new_connections:
                new_connections.popitem()[1]()
            for rule in list(self.unbound):
                self._listen(rule)
            for port in list(self._udp_ports.in_use):
                port.expire(min(idle, _DRAINING_SESSION_IDLE) if self._draining else idle)
            self._forget_former_rules()

    async def drain(self) -> None:
        """Accepts nothing new, and waits for what is open to end, up to the limit."""
        self._draining = True
        self.set_rules(())
        shared = self._shared
        log.info("draining", connections=len(shared.connections), sessions=len(shared.sessions))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(shared.limits.drain_seconds):
                while shared.connections or shared.sessions:
                    shared.flow_ended.clear()
                    await shared.flow_ended.wait()
        if shared.connections:
            log.warning("cutting connections that did not end", count=len(shared.connections))

    def close(self) -> None:
        for listener in self._listeners.values():
            listener.close()
        self._shared.close()

    def _listen(self, rule: Rule) -> None:
        key = rule.protocol, rule.port
        stats = self.stats.setdefault(rule, RuleStats(rule))
        listener = self._listeners.get(key)
        if listener is not None and not listener.closed:
            listener.serve(stats)
            return
        try:
            if rule.protocol == "TCP":
                self._listeners[key] = TcpListener(self._shared, stats)
            else:
                self._listeners[key] = UdpListener(self._shared, self._udp_ports, stats)
        except OSError as error:
            self.unbound[rule] = error.strerror or str(error)
            stats.count("bind", f"cannot listen, and will keep trying: {self.unbound[rule]}")
        else:
            if self.unbound.pop(rule, None):
                log.info("listening after all", protocol=rule.protocol, port=rule.port)

    def _forget_former_rules(self) -> None:
        for rule in list(self._former):
            key = rule.protocol, rule.port
            if self._is_present(rule):
                self._former.remove(rule)
            elif not self.stats[rule].active:
                self._former.remove(rule)
                del self.stats[rule]
                if key in self._listeners and self._listeners[key].closed:
                    del self._listeners[key]

    def _is_present(self, rule: Rule) -> bool:
        return self._rules.get((rule.protocol, rule.port)) == rule
