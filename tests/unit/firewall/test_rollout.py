"""Which changes are kept, in situations that are hard to time against a real network."""

from controllers.agent.content import Content
from controllers.agent.rollout import Rollout
from dataplane.nft.failsafes import Failsafes
from dataplane.nft.kernel import NftError
from dataplane.nft.render import Section


class Node:
    """A table in memory. `reachable` says, from the loaded keys, if the API server answers."""

    def __init__(self, reachable):
        self.reachable = reachable
        self.content = Content()
        self.loads = []
        self.rollout = Rollout(self, self._probe)
        self._sections = {}

    async def load(self, content):
        if "unloadable" in content.sections:
            raise NftError("nft failed")
        self.loads.append(set(content.sections))
        self.content = content

    restore = load

    async def remember(self):
        pass

    async def want(self, *keys):
        fresh = set(keys) - self._sections.keys()
        self._sections = {key: self._sections.get(key) or Section(key, 0, key, []) for key in keys}
        await self.rollout.run(self._sections, Failsafes(), fresh)
        return {key: outcome.reason for key, outcome in self.rollout.refused.items()}

    async def _probe(self):
        return None if self.reachable(self.content.sections.keys()) else "no answer"


async def test_of_changes_that_come_together_only_the_bad_ones_are_refused():
    node = Node(lambda loaded: "bad" not in loaded)
    refused = await node.want("a", "bad", "unloadable", "z")
    assert refused == {"bad": "RolledBack", "unloadable": "LoadFailed"}
    assert node.content.sections.keys() == {"a", "z"}


async def test_a_known_bad_change_does_not_hold_up_a_new_one():
    node = Node(lambda loaded: "bad" not in loaded)
    await node.want("bad")
    node.loads.clear()
    assert await node.want("bad", "new") == {"bad": "RolledBack"}
    assert node.loads == [{"new"}, {"bad", "new"}, {"new"}]


async def test_a_change_that_needs_another_is_kept_beside_a_bad_one():
    node = Node(lambda loaded: "bad" not in loaded and ("a" not in loaded or "z" in loaded))
    assert await node.want("a", "bad", "z") == {"bad": "RolledBack"}


async def test_a_change_is_made_if_the_api_server_was_already_out_of_reach():
    node = Node(lambda _: False)
    assert await node.want("a") == {}


async def test_an_outage_during_a_change_blames_no_rule_and_waits_for_the_server():
    node = Node(lambda _: not node.loads)
    for _ in range(2):
        assert await node.want("a") == {"a": "ApiUnreachable"}
    assert node.loads == [{"a"}, set()]
    assert node.rollout.must_retry
    node.reachable = lambda _: True
    assert await node.want("a") == {}


async def test_failsafes_whose_first_load_fails_are_retried():
    async def fail(_):
        raise NftError("out of memory")

    node, narrowed = Node(lambda _: True), Failsafes(ports=(22,))
    await node.want("a")
    node.load = fail
    await node.rollout.run(node.content.sections, narrowed, set())
    assert node.rollout.must_retry
    del node.load
    await node.rollout.run(node.content.sections, narrowed, set())
    assert (node.content.failsafes, node.rollout.must_retry) == (narrowed, False)


async def test_failsafes_that_would_cure_a_lockout_are_loaded_though_a_change_is_suspect():
    node, cure = Node(lambda _: True), Failsafes(ports=(22,))
    await node.want("a")
    node.loads.clear()
    node.reachable = lambda _: not node.loads or node.content.failsafes == cure  # the server moves
    assert await node.want("a", "b") == {"b": "ApiUnreachable"}
    await node.rollout.run(node.content.sections, cure, set())
    assert node.content.failsafes == cure
