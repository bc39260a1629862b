"""The relay's live view: some of its rules as loaded, and how their last dial ended."""

import asyncio
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from api.meta import Model
from dataplane.relay.relay import Relay
from dataplane.relay.rules import Rule, split_destination
from manager.runtime.conditions import timestamp

PATH = "/relay/rules"
_DIAL_SECONDS = 8.0  # less than a command waits for a view


class LatestDial(Model):
    outcome: str
    time: str
    seconds_ago: int
    """Measured by the relay's clock, which the reader's may differ from."""
    detail: str = ""


class LoadedRule(Model):
    rule: Rule
    unbound: str = ""
    """Why its port cannot be bound."""
    latest: LatestDial | None = None


class RelayView(Model):
    rules: list[LoadedRule]
    problem: str = ""


async def loaded_rules(relay: Relay, ports: Sequence[int], dial: str) -> list[LoadedRule]:
    """Lists the rules on these ports. Those that lead to the host `dial` are dialled first."""
    found = (relay.rule_on(protocol, port) for port in ports for protocol in ("TCP", "UDP"))
    rules = list(filter(None, found))
    asked = [rule for rule in rules if split_destination(rule.dest)[0] == dial]
    await asyncio.gather(*(relay.probe(rule, _DIAL_SECONDS) for rule in asked))
    return [LoadedRule(rule, relay.unbound.get(rule, ""), _latest(relay, rule)) for rule in rules]


def _latest(relay: Relay, rule: Rule) -> LatestDial | None:
    stats = relay.stats.get(rule)
    if stats is None or stats.latest is None:
        return None
    outcome, at, detail = stats.latest
    when = timestamp(datetime.fromtimestamp(at, UTC))
    return LatestDial(outcome, when, round(time.time() - at), detail)
