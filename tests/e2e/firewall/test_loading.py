"""Whatever `check` accepts, the kernel loads, at a cost that follows its size."""

import random
import socket
from ipaddress import ip_address
from unittest import mock

import pytest

from api.firewall.cluster import CLUSTER_FIREWALL_CRD
from api.firewall.node_budget import NODE_BUDGET, NodeUsage
from api.firewall.rule import MAX_ENTRIES, MAX_RULES
from controllers.agent.firewalls.rules import to_firewall
from controllers.firewall.shares import Shares
from dataplane.nft.compile import render
from dataplane.nft.compile.conditions import SHORT_LIST, address_set
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.model.rules import AddressSet
from dataplane.nft.netlink import changes, kernel
from dataplane.nft.netlink.objects import Rule, Set
from netsteward.tools.check.faults import check_resource
from tests.e2e.firewall.nft_versions import RELEASES, nft
from tests.support.firewall import cluster_firewall, firewall, rule
from tests.support.netns import Host

BYTES_PER_RULE, BYTES_PER_ENTRY = 5_000, 300
_LISTS = "ports", "sources", "destinations", "interfaces"
_LENGTHS = 0, 1, 2, 3, SHORT_LIST // 2, SHORT_LIST, SHORT_LIST + 1, 2 * SHORT_LIST, 64, 256, 5000


def ports(chance, count):
    starts = chance.sample(range(1, 65536, 4), min(count, 256))
    return [chance.choice([each, f"{each}-{each + 2}"]) for each in starts]


def ranges(chance, count, families=(4,)):
    """None of them touch."""
    shifts = {4: (8, "/24"), 6: (104, "/24")}
    return [
        f"{ip_address(2 * number << shifts[family][0])}{shifts[family][1]}"
        for number in chance.sample(range(1, 1 << 23), count)
        for family in [chance.choice(families)]
    ]


def cube(name, side, chance, families=(4,), **fields):
    ends = {end: ranges(chance, side, families) for end in ("sources", "destinations")}
    return rule(name, ports=ports(chance, side), **ends, **fields)


def small_rules():
    return [rule(f"small{n}", ports=[n + 1, n + 100]) for n in range(64)]


def any_rule(name, chance, lengths, most_sets):
    protocol = chance.choice(["TCP", "UDP", "SCTP", "Any", "Any", "ICMP", "ICMPv6", "GRE"])
    made = rule(name, chance.choice(["Allow", "Deny", "Reject"]), protocol)
    made |= {"direction": chance.choice(["Ingress", "Egress"]), "log": chance.random() < 0.5}
    if protocol in ("TCP", "UDP", "SCTP"):
        made["ports"] = ports(chance, chance.choice(lengths))
    if protocol.startswith("ICMP"):
        made["icmpTypes"] = chance.sample(range(256), min(32, chance.choice(lengths)))
    families = chance.choice([(4,), (6,), (4, 6)])
    for end in ("source", "destination"):
        made[f"{end}s"] = ranges(chance, chance.choice(lengths), families)
        made[f"{end}Sets"] = [
            f"set{n}" for n in chance.sample(range(64), chance.randint(0, most_sets))
        ]
    names = chance.sample(range(2000), min(64, chance.choice([0, *lengths])))
    made["interfaces"] = [f"eth{n}{chance.choice(['', '*'])}" for n in names]
    return made


def up_to_a_limit(seed):
    """Rules of a few shapes, until one more would pass a limit."""
    chance, rules, entries, pairs = random.Random(seed), [], 0, 0
    lengths = _LENGTHS[seed % 8 :][: chance.randint(2, 4)]
    most_sets = (0, 1, 8)[seed % 3]
    while len(rules) < MAX_RULES:
        made = any_rule(f"r{len(rules)}".ljust(63, "x"), chance, lengths, most_sets)
        entries += sum(len(made.get(each, ())) for each in _LISTS)
        pairs += (1 + len(made["sourceSets"])) * (1 + len(made["destinationSets"]))
        if entries > MAX_ENTRIES or pairs > NODE_BUDGET.limits["rules"].most:
            break
        rules.append(made)
    return cluster_firewall("f" * 63, *rules, mode=chance.choice(["Enforce", "Audit"]))


def load(host, manifest):
    accepted, faults = check_resource(CLUSTER_FIREWALL_CRD, manifest)
    assert faults == []
    spec = Shares(accepted.spec).of({}).spec
    usage = NodeUsage.of(spec.rules)
    section = render.section(render.section_key("f"), to_firewall(accepted.metadata.name, spec))
    sets = [each for name in usage.address_sets for each in address_set(AddressSet(name))]
    objects = render.table([section], Failsafes(), sets)
    with host.entered():
        kernel.commit(changes.replacement(objects, {}))
        assert kernel.read().rules == sum(isinstance(it, Rule) for it in objects)
    size = sum(len(each.body) for each in changes.changes((), section.objects))
    assert size <= BYTES_PER_RULE * usage.rules + BYTES_PER_ENTRY * usage.entries
    # One more is the set of protocols, which all firewalls share.
    assert sum(isinstance(each, Set) for each in section.objects) <= usage.kernel_sets + 1
    return [each for each in section.objects if isinstance(each, Rule) and "gress" in each.chain]


@pytest.mark.parametrize("seed", range(8))
def test_a_firewall_at_the_limits_loads(seed):
    with Host() as host:
        load(host, up_to_a_limit(seed))


@pytest.mark.parametrize(("count", "side"), [(1, 16), (100, 64)])
def test_lists_do_not_multiply_rules(count, side):
    chance = random.Random(0)
    rules = [*small_rules(), *(cube(f"cube{n}", side, chance) for n in range(count))]
    with Host() as host:
        assert len(load(host, cluster_firewall("f", *rules))) == len(rules)


@pytest.mark.parametrize("version", RELEASES)
def test_the_longest_kernel_rule_loads_and_each_nft_reads_it(version):
    longest = cube("cube", SHORT_LIST, random.Random(0), (6,), interfaces=["eth0"], log=True)
    with Host() as host:
        load(host, cluster_firewall("f", *small_rules(), longest))
        listed = host.run(nft(version), "list", "ruleset")
    assert max(line.count("!=") for line in listed.splitlines()) == 3 * (SHORT_LIST - 1)


def commit(objects):
    with Host() as host, host.entered():
        kernel.commit(changes.replacement(objects, {}))


@pytest.mark.parametrize(
    ("expression", "module"),
    [("fib", "nft_fib_inet"), ("ct", "nft_ct"), ("reject", "nft_reject_inet"), ("log", "nft_log")],
)
def test_a_missing_module_is_named(expression, module):
    """On the way to the kernel, the expression gets a name that no kernel has."""

    def send(self, data, real=socket.socket.send):
        name = expression.encode()
        return real(self, data.replace(b"\1\0" + name + b"\0", b"\1\0" + name.upper() + b"\0"))

    rules = (rule(f"r{n}", log=True) for n in range(1000))  # each is an error of its own
    objects = render.table([render.section("fw", firewall("f", *rules))], Failsafes())
    with (
        mock.patch.object(socket.socket, "send", send),
        pytest.raises(kernel.NftError, match=f"it lacks the module .*{module}"),
    ):
        commit(objects)


def test_a_rule_that_the_kernel_refuses_is_named():
    named = firewall("f", rule("office", sourceSets=["unloaded"]))
    with pytest.raises(kernel.NftError, match='the kernel refused the rule "office"'):
        commit(render.table([render.section("fw", named)], Failsafes()))
