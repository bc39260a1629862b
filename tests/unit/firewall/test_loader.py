"""Which changes are kept, in situations that are hard to time against a real network."""

from controllers.agent.table.content import Content
from controllers.agent.table.loader import FIRST_REVIEW, LAST_REVIEW
from controllers.agent.table.probe import Reach
from controllers.agent.table.saved import SavedTable
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.netlink.kernel import NftError
from tests.support.agent import Node, firewalls_in, received
from tests.support.firewall import rule


def egress(*names):
    return [received(name, rule(direction="Egress")) for name in names]


def blocked_by_bad(loaded):
    return Reach.BLOCKED if "bad" in loaded else Reach.OPEN


async def test_of_changes_that_come_together_only_the_bad_ones_are_refused():
    node = Node(blocked_by_bad)
    refused = await node.want(*egress("a", "bad", "unloadable", "z"))
    assert (refused, node.loaded) == ({"bad": "RolledBack", "unloadable": "LoadFailed"}, {"a", "z"})


async def test_a_bad_change_is_tried_again_only_after_a_new_one_which_it_does_not_hold_up():
    node = Node(blocked_by_bad)
    await node.want(*egress("bad"))
    node.loads.clear()
    node.watches.is_listing = True
    await node.want(*egress("bad"))
    node.watches.is_listing = False
    await node.want(*egress("bad"), ticks=LAST_REVIEW)
    assert await node.want(*egress("bad", "new")) == {"bad": "RolledBack"}
    assert node.loads == [{"new"}, {"bad", "new"}, {"new"}]


async def test_a_change_that_needs_a_later_one_is_kept_beside_a_bad_one():
    node = Node(lambda it: Reach.BLOCKED if "a" in it and "z" not in it else blocked_by_bad(it))
    assert await node.want(*egress("a", "bad", "z")) == {"bad": "RolledBack"}


async def test_a_silent_server_never_takes_a_rule_out():
    node = Node(lambda _: Reach.UNKNOWN)
    assert await node.want(*egress("a"), ticks=2 * LAST_REVIEW) == {}
    assert node.loads == [{"a"}]


async def test_a_change_returns_if_the_silence_that_began_with_it_was_an_outage():
    node = Node(lambda _: Reach.SILENT if node.loads else Reach.OPEN)
    assert await node.want(*egress("a"), ticks=2 * LAST_REVIEW) == {}
    assert node.loads == [{"a"}, set(), {"a"}]


async def test_a_change_that_was_kept_in_silence_is_taken_back_once_it_is_found_out():
    node = Node(lambda _: Reach.UNKNOWN)
    await node.want(*egress("a", "bad"))
    node.reach = blocked_by_bad
    assert await node.want(*egress("a", "bad"), ticks=FIRST_REVIEW) == {"bad": "RolledBack"}
    assert node.loaded == {"a"}


async def test_a_change_is_not_blamed_for_a_block_that_was_there_before():
    node = Node()
    await node.want(*egress("a"))
    node.reach = lambda _: Reach.BLOCKED
    assert await node.want(*egress("a", "b"), ticks=LAST_REVIEW) == {}
    assert node.loads == [{"a"}, {"a", "b"}]


async def test_a_node_that_stops_no_egress_neither_probes_nor_watches_anything(monkeypatch):
    monkeypatch.setattr("controllers.agent.table.loader.has_tunnel", lambda: False)
    node = Node()
    logged = rule("out", "Allow", direction="Egress", log=True)
    assert await node.want(received("a", logged, rule()), ticks=LAST_REVIEW) == {}
    assert (node.probes, node.watches.read_kinds) == (0, set())


async def test_failsafes_whose_first_load_fails_are_retried():
    async def fail(_):
        raise NftError("out of memory")

    node = Node()
    await node.want(*egress("a"))
    node.load, node.failsafes = fail, Failsafes(ports=(22,))
    assert await node.want(*egress("a")) == {"a": "LoadFailed"}
    del node.load
    assert await node.want(*egress("a")) == {}
    assert node.content.failsafes == node.failsafes


async def test_a_reboot_brings_back_what_was_reported_though_the_server_was_silent(tmp_path):
    node = Node()
    await node.want(*egress("a"))
    await SavedTable(tmp_path).write(node.content, proven=Content())
    saved = SavedTable(tmp_path)
    assert (firewalls_in(await saved.read()), firewalls_in(saved.proven)) == ({"a"}, set())


async def test_the_rules_are_saved_again_after_a_failure_though_they_were_rolled_back(tmp_path):
    node, saved = Node(), SavedTable(tmp_path)
    await node.want(*egress("a"))
    await saved.write(node.content, node.content)
    (in_the_way := tmp_path / "table.partial").mkdir()
    await saved.write(Content(), node.content)
    assert saved.problem and await SavedTable(tmp_path).read() is None
    in_the_way.rmdir()
    await saved.write(node.content, node.content)
    assert saved.problem is None
    assert firewalls_in(await SavedTable(tmp_path).read()) == {"a"}
