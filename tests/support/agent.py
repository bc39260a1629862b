"""The agent's enforcer on a node that exists only in memory."""

import contextlib
import json
from collections import defaultdict

import msgspec

from controllers.agent.enforcer import Enforcer
from controllers.agent.firewalls.received import RawNodeFirewall
from controllers.agent.pods.tracker import PodTracker
from controllers.agent.resolver import PeerResolver
from controllers.agent.table.content import KUBELET, Content
from controllers.agent.table.probe import Reach
from controllers.agent.table.saved import SavedTable
from dataplane.nft.compile import lookups
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.netlink.kernel import NftError
from manager.kube.store import Store
from tests.support.firewall import node_firewall


def received(name, *rules, metadata=None, **spec):
    plain = node_firewall(name, "node", *rules, **spec)
    plain["metadata"] |= {"generation": 1} | (metadata or {})
    return msgspec.json.decode(json.dumps(plain), type=RawNodeFirewall)


class Watches:
    """`objects` has plain objects by their kind's name, or why they cannot be listed."""

    def __init__(self):
        self.objects, self.read_kinds, self.is_listing = defaultdict(list), set(), False

    def read(self, watch):
        self.read_kinds.add(watch.kind.name)
        if isinstance(found := self.objects[watch.kind.name], str):
            return found
        named = (each for each in found if watch.name in ("", each["metadata"].get("name")))
        return Store(msgspec.convert(each, watch.type) for each in named)

    one_pass = contextlib.nullcontext


class DnsPart:
    """`lacks` says why the part cannot be made, and `fault` why its packets are not read."""

    lacks = fault = None

    def objects(self, lists, pods):
        return self.lacks or lookups.part(b"", [], lists, pods)

    def problem(self):
        return self.fault


def no_pods():
    """It touches neither the kernel nor the API server while no firewall is for pods."""
    return PodTracker("node", None, Watches(), lambda: None)


class Node:
    """The table, and the probe: `reach` judges the names of the firewalls that are loaded."""

    def __init__(self, reach=lambda loaded: Reach.OPEN):
        self.reach, self.failsafes, self.watches = reach, Failsafes(), Watches()
        self.content, self.loads, self.probes = Content(), [], 0
        self.dns = DnsPart()
        self.restart()

    def restart(self):
        self.content = Content.inherited(self.content.objects)
        self.enforcer = Enforcer(
            "node",
            self,
            SavedTable(None),
            self._probe,
            self.watches,
            PeerResolver(),
            self.dns,
            no_pods(),
        )

    @property
    def loaded(self):
        return firewalls_in(self.content)

    async def load(self, content):
        if "unloadable" in (names := firewalls_in(content)):
            raise NftError("nftables failed")
        if names != self.loaded:
            self.loads.append(names)
        self.content = content

    async def want(self, *resources, ticks=0):
        """The reason of each firewall that is not Ready."""
        for count in range(ticks + 1):
            await self.enforcer.enforce(resources, self.failsafes, tick=count > 0)
        reasons = {it.judged.metadata.name: it.outcome.reason for it in self.enforcer.reports}
        return {name: reason for name, reason in reasons.items() if reason != "InKernel"}

    async def _probe(self):
        self.probes += 1
        return self.reach(self.loaded)


def firewalls_in(content):
    return {each.name for key, each in content.sections.items() if key not in KUBELET}
