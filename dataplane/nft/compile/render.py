"""What our table holds. No I/O.

Two base chains pass what no rule may stop, then jump to the chains of each firewall in order.
A firewall's chains, sets and counters form a section that stands alone, so that an agent which has
just started can carry one over from the kernel without knowing the rules that it came from.
It shares the sets of equal lists. The AddressSets that it names stand outside it, because they
change by themselves.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dataplane.nft.compile import flows, lookups, pods
from dataplane.nft.compile.conditions import Conditions, NameList, address_set_key, digest
from dataplane.nft.model import rules
from dataplane.nft.model.failsafes import (
    ESSENTIALS,
    LOCAL_DNS,
    LOOPBACK,
    PROBE_MARK,
    Essential,
    Failsafes,
)
from dataplane.nft.model.rules import DIRECTIONS, PROTOCOL_NUMBERS, Direction, Firewall, Match
from dataplane.nft.netlink import expressions as ex
from dataplane.nft.netlink import uapi
from dataplane.nft.netlink.expressions import Code
from dataplane.nft.netlink.objects import (
    HOOKS,
    MAX_COMMENT,
    Chain,
    Counter,
    Object,
    Rule,
    Set,
    Table,
)

LOGS_PER_MINUTE, _LOG_BURST = 10, 5

_PRIORITY = -140  # after connection tracking at -200, before DNAT at -100
_REFUSE = "refuse"
_VERDICTS = {"Allow": ex.ACCEPT, "Deny": ex.DROP, "Reject": ex.goto(_REFUSE)}
_REFUSAL = (
    Chain(_REFUSE),
    # A segment outside the window is invalid, and a reset would end its healthy connection.
    Rule(_REFUSE, ex.IS_INVALID + ex.DROP, "Reject"),
    Rule(_REFUSE, ex.PROTOCOL.equals(PROTOCOL_NUMBERS["TCP"]) + ex.RESET, "Reject"),
    Rule(_REFUSE, ex.UNREACHABLE, "Reject"),
)


@dataclass(frozen=True)
class Section:
    key: str
    """Starts the name of each object that is its alone."""
    priority: int
    name: str
    objects: Sequence[Object]
    needs: frozenset[str] = frozenset()
    """The keys of the AddressSets that its rules name."""
    flows: str = ""
    """Starts the names of its sets of flows."""

    @cached_property
    def name_lists(self) -> list[NameList]:
        """Whose lookups it needs. A list without names only names the flows of an audit."""
        return lookups.lists_in(self.key, self.objects)

    @cached_property
    def selection(self) -> pods.Selection | None:
        """The pods that it is for. Without any, it is for the node."""
        return pods.selection_in(self.key, self.objects)

    @property
    def heading(self) -> str:
        return _text(f"{self.key} {self.priority} {self.name}")

    @property
    def allows_names(self) -> bool:
        return any(each.names for each in self.name_lists)

    @cached_property
    def egress_stops(self) -> frozenset[str]:
        return self._stops("Egress")

    @cached_property
    def ingress_stops(self) -> frozenset[str]:
        return self._stops("Ingress")

    def _stops(self, direction: Direction) -> frozenset[str]:
        """The counters of its Deny and Reject rules, also if it was read from the kernel."""
        chain = _chain_name(self.key, direction)
        names = {rule.comment for rule in _rules_in(self.objects) if rule.chain == chain}
        # Only such a rule goes on to a chain with a counter: that of overflowing flows.
        return frozenset(
            f"{self.key}_{digest(rule.comment)}"
            for rule in _rules_in(self.objects)
            if rule.comment in names
            and rule.chain.startswith(f"{self.key}_end")
            and next(ex.expressions_in(rule.code))[0] == "objref"
        )


def section_key(identity: str) -> str:
    return f"fw{digest(identity)}"


def counter_name(key: str, rule: rules.Rule) -> str:
    return f"{key}_{digest(rule.name)}"


def section(key: str, firewall: Firewall) -> Section:
    conditions = Conditions(firewall.pods)
    matched = [(rule, list(conditions.of(rule.match))) for rule in firewall.rules]
    # What other rules stopped says nothing of these, so an edit starts new sets of flows.
    meaning = firewall.audit, [(it.name, it.action, it.match.direction, on) for it, on in matched]
    whose = firewall.pods.name if firewall.pods else ""
    prefix = f"{key}_flows{digest(repr(meaning) + whose)}"
    objects = list(_flow_objects(prefix, firewall))
    if firewall.pods:
        chains = dict.fromkeys(DIRECTIONS, pods.rules_chain(key))
        objects += pods.section_objects(key, firewall, firewall.pods)
    else:
        chains = {direction: _chain_name(key, direction) for direction in DIRECTIONS}
        objects += map(Chain, chains.values())
    for position, (rule, alternatives) in enumerate(matched):
        counter, comment = counter_name(key, rule), _text(rule.name)
        objects.append(Counter(counter))
        ending = list(_ending(prefix, firewall, position, conditions))
        verdict = ending[0]
        if len(ending) > 1:  # a limit that is reached, or a full set, would skip the verdict
            chain = f"{key}_end{position}"
            objects += Chain(chain), *(Rule(chain, each, comment) for each in ending)
            verdict = ex.goto(chain)
        chain, decision = chains[rule.match.direction], ex.count(counter) + verdict
        objects += (Rule(chain, tests + decision, comment) for tests in alternatives)
    objects += conditions.sets.values()
    lists = list(conditions.name_lists)
    stopped = (rule.match.direction for rule in firewall.rules if rule.action != "Allow")
    if lists or (firewall.audit and "Egress" in stopped):
        lists.append(NameList(address_set_key(firewall.pods.name) if firewall.pods else "", ()))
    objects += lookups.note_lists(key, lists)
    named = (rule.match.source_sets + rule.match.destination_sets for rule in firewall.rules)
    needs = frozenset(address_set_key(each.name) for sets in named for each in sets)
    return Section(key, firewall.priority, firewall.name, objects, needs, prefix)


def table(
    sections: Iterable[Section], failsafes: Failsafes, address_sets: Iterable[Object] = ()
) -> list[Object]:
    """Every object of the table, once. Without a firewall there is no table."""
    ordered = sorted(sections, key=lambda each: (each.priority, each.name, each.key))
    if not ordered:
        return []
    objects = [*_REFUSAL, *address_sets, *(item for each in ordered for item in each.objects)]
    objects += (it for each in ordered for names in each.name_lists for it in names.sets())
    conditions = Conditions()
    for direction, hook in HOOKS.items():
        objects.append(Chain(hook, hook, _PRIORITY, "accept", "filter"))
        for name, tests in _always_passed(direction, failsafes, conditions):
            objects.append(Rule(hook, tests + ex.ACCEPT, _text(name)))
        for each in (it for it in ordered if not it.selection):
            objects.append(Rule(hook, ex.jump(_chain_name(each.key, direction)), each.heading))
    if for_pods := [(it.key, it.heading, it.selection) for it in ordered if it.selection]:
        objects += pods.base_chains(for_pods, _PRIORITY)
    sets = {each.name: each for each in objects if isinstance(each, Set)} | conditions.sets
    return [Table(), *sets.values(), *(each for each in objects if not isinstance(each, Set))]


def sections_in(listed: Sequence[Object]) -> list[Section]:
    """The sections of a table that was read from the kernel."""
    objects, shared, found = _by_key(listed), address_sets_in(listed), []
    sets = {each.name: each for each in listed if isinstance(each, Set)}
    listing = (it for it in _rules_in(listed) if it.chain in (HOOKS["Ingress"], pods.HEADINGS))
    for comment in dict.fromkeys(jump.comment for jump in listing):
        heading = re.fullmatch(r"(fw\w+) (-?\d+) (.*)", comment)
        if not heading or (key := heading[1]) not in objects:
            continue
        names = (name for rule in _rules_in(objects[key]) for name in ex.sets_in(rule.code))
        used = {name: _key_of(name) for name in names}
        lists = [sets[name] for name, of in used.items() if of != key and of not in shared]
        needs = frozenset(shared.keys() & used.values())
        found.append(Section(key, int(heading[2]), heading[3], [*objects[key], *lists], needs))
    return found


def address_sets_in(listed: Sequence[Object]) -> dict[str, list[Object]]:
    """The AddressSets of a table that was read from the kernel, by their keys."""
    return {key: objects for key, objects in _by_key(listed).items() if key.startswith("set")}


def _by_key(listed: Sequence[Object]) -> dict[str, list[Object]]:
    objects = defaultdict(list)
    for each in listed:
        objects[_key_of(each.chain if isinstance(each, Rule) else each.name)].append(each)
    return objects


def _key_of(name: str) -> str:
    return name.partition("_")[0]


def _rules_in(objects: Iterable[Object]) -> Iterator[Rule]:
    return (each for each in objects if isinstance(each, Rule))


def _flow_objects(prefix: str, firewall: Firewall) -> Iterator[Object]:
    stopped = [rule.match for rule in firewall.rules if rule.action != "Allow"]
    if stopped:
        yield Counter(flows.overflow_counter(prefix))
    for shape in flows.SHAPES:
        if any(map(shape.fits, stopped)):
            yield shape.definition(prefix)


def _ending(
    prefix: str, firewall: Firewall, position: int, conditions: Conditions
) -> Iterator[Code]:
    """The kernel rules that a packet meets once it has matched."""
    rule = firewall.rules[position]
    stops = rule.action != "Allow"
    verdict = ex.RETURN if firewall.audit else _VERDICTS[rule.action]
    if rule.log or (stops and firewall.audit):
        mode = "audit " if firewall.audit else ""
        label = _text(f"netsteward {mode}{rule.action} {firewall.name[:36]}/{rule.name} ")
        yield ex.limit(LOGS_PER_MINUTE, 60, _LOG_BURST) + ex.log(label)
    if not stops:
        yield verdict
        return
    for shape in flows.SHAPES:
        if shape.fits(rule.match):
            yield shape.counting(prefix, position, rule.match, conditions) + verdict
    yield ex.count(flows.overflow_counter(prefix)) + verdict


def _always_passed(
    direction: Direction, failsafes: Failsafes, conditions: Conditions
) -> Iterator[tuple[str, Code]]:
    """The name and the tests of each kernel rule that comes before the firewalls."""
    yield "established", ex.IS_ESTABLISHED
    yield from (("loopback", it) for it in conditions.of(Match(direction, interfaces=(LOOPBACK,))))
    if direction == "Ingress":
        ours = uapi.RTN_LOCAL, uapi.RTN_BROADCAST, uapi.RTN_ANYCAST, uapi.RTN_MULTICAST
        yield "not to this node", ex.ADDRESS_TYPE.destination.is_none_of(*ours)
    else:
        # IPVS sends what it forwards through the output hook.
        yield "not from this node", ex.ADDRESS_TYPE.source.is_none_of(uapi.RTN_LOCAL)
        yield "probe of the agent", ex.MARK.equals(PROBE_MARK)
    for match in failsafes.service_traffic:
        if match.direction == direction:
            yield from (("Service addresses", each) for each in conditions.of(match))
    for match in failsafes.local_dns_traffic:  # it is not tracked, so replies look new
        for each in conditions.of(match, reverse=direction == "Egress"):
            yield LOCAL_DNS, each
    for essential in ESSENTIALS:
        if direction in essential.directions:
            yield essential.name, _essential(essential, conditions)
    for failsafe in failsafes.entries:
        if failsafe.match.direction == direction:
            yield from ((failsafe.name, each) for each in conditions.of(failsafe.match))
        elif failsafe.match.protocol == "TCP":
            # A connection that is older than its tracking looks new from whichever side speaks
            # first. Only a bare SYN can open one.
            for each in conditions.of(failsafe.match, reverse=True):
                yield f"replies of {failsafe.name}", each + ex.IS_NO_BARE_SYN


def _essential(essential: Essential, conditions: Conditions) -> Code:
    code = ex.IS_FAMILY[essential.family] + ex.PROTOCOL.equals(PROTOCOL_NUMBERS[essential.protocol])
    if essential.icmp_types:
        code += conditions.one_of(ex.ICMP_TYPE[essential.family], essential.icmp_types)
    if essential.icmp_code is not None:
        code += ex.ICMP_CODE.equals(essential.icmp_code)
    if essential.ports:
        source, destination = essential.ports
        code += ex.PORT.source.equals(source) + ex.PORT.destination.equals(destination)
    return code


def _chain_name(key: str, direction: Direction) -> str:
    return f"{key}_{direction.lower()}"


def _text(text: str) -> str:
    """Keeps text harmless: `nft list` escapes nothing, and people feed it back to `nft -f`."""
    return re.sub(r"[^A-Za-z0-9 _./:\[\]-]", "?", text)[:MAX_COMMENT]
