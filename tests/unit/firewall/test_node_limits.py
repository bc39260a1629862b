"""What one node takes, and what it refuses."""

import json

import msgspec

from api.budget import Budget, Limit
from controllers.agent.firewalls import catalogue
from controllers.agent.firewalls.compiler import Compiled
from controllers.agent.firewalls.received import RawNodeFirewall
from dataplane.nft.compile import render
from dataplane.nft.netlink.objects import Set
from tests.support.firewall import firewall, node_firewall, rule


def received(name, *rules, generation=1, **spec):
    plain = node_firewall(name, "node", *rules, **spec)
    plain["metadata"]["generation"] = generation
    return msgspec.json.decode(json.dumps(plain), type=RawNodeFirewall)


def with_ports(name, count, **fields):
    return received(name, rule(ports=list(range(1, count + 1))), **fields)


def refusals(entries):
    found = {entry.metadata.name: entry.compiled for entry in entries.values()}
    return {name: it.message for name, it in found.items() if not isinstance(it, Compiled)}


def updated(*arguments):
    return catalogue.updated(*arguments, Budget(entries=Limit(10, "entries")))


def test_room_goes_to_the_kernel_then_by_priority_and_is_reused():
    held, late = with_ports("a", 4, priority=9), with_ports("b", 6, priority=2)
    everything = [late, with_ports("c", 6, priority=1), held]
    entries = updated({}, everything, {render.section_key("a")})
    [(name, message)] = refusals(entries).items()
    assert (name, "limit is 10;" in message) == ("b", True)
    assert refusals(updated(entries, [late, held], ())) == {}


def test_the_last_good_rules_of_a_refused_edit_still_take_room():
    entries = updated({}, [with_ports("a", 8)], ())
    edits = [received("a", rule(ports=["9-1"]), generation=2), with_ports("b", 8)]
    assert refusals(updated(entries, edits, ())).keys() == {"a", "b"}


def test_a_rule_counts_once_for_each_pair_of_lists():
    sets = {"sourceSets": list("abcdefgh"), "destinationSets": list("abcdefgh")}
    large = received("a", *(rule(f"r{n}", **sets) for n in range(79)))
    assert (
        "5,056 rules, and the limit is 5,000" in refusals(catalogue.updated({}, [large], ()))["a"]
    )


def test_the_kernel_sets_of_a_firewall_do_not_grow_with_its_rules():
    """The kernel's time to load grows with their square."""

    def sets(count):
        lists = ([f"10.{n // 256}.{n % 256}.{host}" for host in (1, 3)] for n in range(count))
        rules = (rule(f"r{n}", sources=each) for n, each in enumerate(lists))
        objects = render.section("fw", firewall("a", *rules)).objects
        return sum(isinstance(each, Set) for each in objects)

    assert sets(400) == sets(100)
