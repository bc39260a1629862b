"""The agent's invariants, over random histories of a node that exists only in memory.

The truth is always read from the objects that were last loaded, as it would be from a kernel.
"""

import asyncio
import contextlib
import itertools
import json
from dataclasses import dataclass
from ipaddress import ip_address

import msgspec
from hypothesis import Phase, settings
from hypothesis import stateful as history
from hypothesis import strategies as st

from controllers.agent.enforcer import Enforcer
from controllers.agent.firewalls.received import RawNodeFirewall
from controllers.agent.resolver import PeerResolver
from controllers.agent.table.content import Content
from controllers.agent.table.loader import LAST_REVIEW
from controllers.agent.table.probe import Reach
from dataplane.nft.model.failsafes import Failsafes, Peer
from dataplane.nft.netlink.kernel import NftError
from dataplane.nft.netlink.objects import Rule, Set
from manager.runtime.plan import Ready
from tests.support.agent import DnsPart, Watches, no_pods
from tests.support.firewall import address_set, node_firewall, rule

NAMES = st.sampled_from("aabc")
KINDS = {
    "good": {},
    "blocking": {},  # cuts the API server off, unless the failsafes name it
    "unloadable": {},
    "set": {"sourceSets": ["nodes"]},  # blocking while the set has an odd member
    "invalid": {"protocol": "TCP", "ports": ["9-1"]},
    "undecodable": {"action": "Tarpit"},
    "newer": {"exceptSources": ["192.0.2.1"]},
}


@dataclass(frozen=True)
class Table:
    """What some objects mean."""

    versions: dict
    member: int | None
    server: int | None

    @classmethod
    def of(cls, objects):
        comments = {each.comment for each in objects if isinstance(each, Rule)}
        versions = {each[0]: each for each in comments if each[1] == "."}
        servers = [int(each[-1]) for each in comments if each.startswith("outbound")]
        sets = [each for each in objects if isinstance(each, Set)]
        members = [it.members[3] for it in sets if it.name[:3] == "set" and it.members]
        return cls(versions, next(iter(members), None), next(iter(servers), None))

    def has(self, kind):
        return any(version.endswith(f".{kind}") for version in self.versions.values())

    def lets_through(self, server):
        blocks = self.has("blocking") or (self.has("set") and self.member % 2)
        return self.server == server or not blocks


class Killed(BaseException):
    pass


class Disk:
    proven = None

    async def write(self, held, proven):
        self.proven = proven or held


class Node(history.RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner, self.serial = asyncio.Runner(), itertools.count(1)
        self.resources, self.member, self.named_server = {}, 0, 0
        self.server, self.api_up = 1, True
        self.objects, self.disk, self.luck = [], Disk(), []
        self.kernel = self.answered_with = Table.of([])
        self.accepted, self.ever_loaded, self.was_blocked = {}, set(), False
        self.start()

    def start(self):
        self.content = Content.inherited(self.objects)
        if self.disk.proven:
            self.disk.proven = Content.inherited(self.disk.proven.objects)
        self.watches, self.listed = Watches(), False
        self.enforcer = Enforcer(
            "node", self, self.disk, self.probe, self.watches, PeerResolver(), DnsPart(), no_pods()
        )

    def fate(self):
        """What happens at this load or probe."""
        fate = self.luck.pop() if self.luck else None
        if fate == "killed":
            raise Killed
        if fate == "flap":
            self.api_up = not self.api_up
        return fate

    async def probe(self):
        self.fate()
        if not self.api_up:
            return Reach.UNKNOWN
        self.was_blocked = not self.reachable()
        if self.was_blocked:
            return Reach.BLOCKED
        self.answered_with = self.kernel
        return Reach.OPEN

    def reachable(self):
        return self.api_up and self.kernel.lets_through(self.server)

    async def load(self, content):
        objects = content.objects
        new = Table.of(objects)
        if self.fate() == "fails" or new.has("unloadable"):
            raise NftError("nftables failed")
        self.never_opens_by_accident(new)
        self.content, self.objects, self.kernel = content, objects, new
        if not new.versions:
            self.answered_with = new

    def never_opens_by_accident(self, new):
        """Each firewall stays, or moves on to what was asked for. Only a block takes it back."""
        was_blocked, self.was_blocked = self.was_blocked, False
        for name in {*new.versions, *self.kernel.versions}:
            allowed = [self.kernel.versions.get(name)]
            if self.listed:
                allowed.append(self.accepted.get(name))
            if was_blocked:
                allowed += [None, *self.ever_loaded]
            assert new.versions.get(name) in allowed
        self.ever_loaded |= {*new.versions.values()}

    def step(self, luck=(), *, tick=False):
        """As the agent's loop does."""
        self.luck = list(luck)
        self.listed |= self.reachable()
        failsafes = Failsafes((), peers=(Peer(ip_address("192.0.2.1"), 6440 + self.named_server),))
        members = address_set("nodes") | {"status": {"addresses": [f"10.0.0.{self.member}"]}}
        self.watches.objects["AddressSet"] = [] if self.member is None else [members]
        resources = list(self.resources.values()) if self.listed else None
        try:
            self.runner.run(self.enforcer.enforce(resources, failsafes, tick=tick))
        except Killed:
            self.start()
        except NftError:  # the agent reports this in place of its reports
            return
        self.ready_means_in_the_kernel()

    def ready_means_in_the_kernel(self):
        for report in self.enforcer.reports:
            if isinstance(report.outcome, Ready):
                version = report.judged.metadata.labels["version"]
                assert self.kernel.versions[report.judged.metadata.name] == version
                assert self.kernel.server == self.named_server
                assert not version.endswith(".set") or self.kernel.member == self.member

    lucks = st.lists(st.sampled_from([None, None, None, "fails", "flap", "killed"]), max_size=6)

    @history.rule(name=NAMES, kind=st.sampled_from([*KINDS, "blocking", "set"]), luck=lucks)
    def write(self, name, kind, luck):
        generation = next(self.serial)
        version = f"{name}.{generation}.{kind}"
        plain = node_firewall(name, "node", rule(version, direction="Egress") | KINDS[kind])
        plain["metadata"] |= {"generation": generation, "labels": {"version": version}}
        self.resources[name] = msgspec.json.decode(json.dumps(plain), type=RawNodeFirewall)
        self.accepted[name] = "none" if kind in ("invalid", "undecodable", "newer") else version
        self.step(luck)

    @history.rule(name=NAMES, luck=lucks)
    def delete(self, name, luck):
        self.resources.pop(name, None)
        self.accepted.pop(name, None)
        self.step(luck)

    @history.rule(member=st.none() | st.integers(0, 3), luck=lucks)
    def change_the_set(self, member, luck):
        self.member = member
        self.step(luck)

    @history.rule(server=st.integers(0, 2), moves=st.booleans(), luck=lucks)
    def change_the_failsafes(self, server, moves, luck):
        self.named_server = server
        if moves:
            self.server = server
        self.step(luck)

    @history.rule(up=st.booleans())
    def lose_or_find_the_api_server(self, up):
        self.api_up = up

    @history.rule(luck=lucks)
    def restart(self, luck):
        self.start()
        self.step(luck)

    @history.rule(ticks=st.integers(1, 8), luck=lucks)
    def wait(self, ticks, luck):
        for _ in range(ticks):
            self.step(luck, tick=True)

    def teardown(self):
        with contextlib.closing(self.runner):
            self.gets_its_way_back()

    def gets_its_way_back(self):
        self.api_up = True
        if self.named_server != self.server and not self.answered_with.lets_through(self.server):
            return  # the server has moved, and nobody told the agent
        for _ in range(3 * LAST_REVIEW):
            self.step(tick=True)
            if self.reachable() and self.listed:
                break
        assert self.reachable()


TestHistories = Node.TestCase
TestHistories.settings = settings(max_examples=150, stateful_step_count=30, phases=[Phase.generate])
