"""Watches the kinds that rules discover, and tells each loser of a name with an Event."""

import asyncio
import contextlib
from collections.abc import Set
from functools import partial
from typing import Any

from api.meta import ConfigMap, ObjectMeta, show_key
from controllers.dns.delegation import Delegations, changes_domains
from controllers.dns.discover.egresses import ROUTER_SLICES, mark_router, router_pods
from controllers.dns.discover.publisher import ClaimPublisher
from controllers.dns.discover.saved import ClaimOrder, order_in, saved_claims
from controllers.dns.discover.sources import KINDS, watches_for
from controllers.dns.part import Part
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import NAMESPACES
from controllers.dns.zone.services import Steps
from dataplane.dns.message.names import Name, to_text
from dataplane.dns.policy.claims import Claim
from dataplane.dns.policy.rule import Discover
from dataplane.dns.request import Asker
from dataplane.dns.resolve.pipeline import Pipeline
from manager.kube.informer import NOT_LISTED
from manager.kube.store import Store
from manager.kube.watch import Watch
from manager.pacing import paced
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context
from manager.waiting import is_set_within

_PATIENCE_SECONDS = 10.0
"""With a kind that cannot be listed. It must not keep the policies, or a replica, out for good."""


class Discovery(Part):
    """Sets `unread_changed` when `unread` does, and offers `orders` for the leader to save."""

    name = "discovery"
    needs_rights = True
    restarts_alone = False  # a change of claims may be half done

    def __init__(
        self,
        settings: DnsSettings,
        pipeline: Pipeline,
        unread_changed: asyncio.Event,
        orders: Channel[ClaimOrder],
    ) -> None:
        super().__init__()
        self.ready.set()  # the policies wait for it
        self.unread: Set[str] = set()
        """The named kinds whose objects or saved order are forbidden, or were never listed."""
        self._settings = settings
        self._pipeline, self._claims = pipeline, pipeline.policy.claims
        self._publisher = ClaimPublisher(
            self._claims, settings.cluster_domain, self._name_changed, self._warn
        )
        self._unread_changed = unread_changed
        self.kinds: Set[str] = set()
        self._wake, self._caught_up = asyncio.Event(), asyncio.Event()
        self._saved_watch, self._orders = saved_claims(settings), orders
        self._saved: ConfigMap | None = None
        self._must_delegate, self._must_restore, self._must_offer = True, True, False
        self._stores: dict[Watch[Any], Store[Any]] = {}
        self._to_judge: dict[Name, None] = {}

    async def need(self, kinds: Set[str]) -> None:
        """Says which kinds rules name. Returns once the claims of any new ones are known."""
        is_new, self.kinds = not kinds <= self.kinds, kinds
        self._wake.set()
        if is_new:
            self._caught_up.clear()
        while is_new and not self._caught_up.is_set():
            await is_set_within(self._caught_up, _PATIENCE_SECONDS)
            if any(each.problem not in (None, NOT_LISTED) for each in self._informers):
                return

    def mark_router(self, asker: Asker, address: bytes) -> Asker:
        return mark_router(self._stores, asker, address)

    async def run(self, context: Context) -> None:
        self._events, running = context.events, contextlib.ExitStack()
        kinds: Set[str] = set()
        rules = self._pipeline.policy.in_force
        try:
            while True:
                self._wake.clear()
                if kinds != self.kinds:
                    with running:  # only then, or the watches that stay would list again
                        running = self._watch(context, kinds := self.kinds)
                is_listed = all(each.synced.is_set() for each in self._informers)
                self._delegate()
                await paced(self._publisher.publish())
                self._note_unread(kinds)
                self._restore()
                is_current = all(each.connected.is_set() for each in self._informers)
                if is_listed and kinds == self.kinds:
                    self._caught_up.set()
                if rules is not (rules := self._pipeline.policy.in_force):
                    self._to_judge |= dict.fromkeys(self._claims.names())
                await paced(self._judge())
                # An order that lacks some claims or rules would cost their holders the names.
                is_whole = is_current and not self.unread and kinds == rules.kinds
                if self._must_offer and is_whole and kinds:
                    self._must_offer = False
                    self._orders.publish(ClaimOrder(dict(self._claims.order), self._saved))
                await self._wake.wait()
        finally:
            running.close()

    def _watch(self, context: Context, kinds: Set[str]) -> contextlib.ExitStack:
        stack, stores = contextlib.ExitStack(), {}
        for watch in (*watches_for(kinds), NAMESPACES, self._saved_watch) if kinds else ():
            informer = stack.enter_context(self._watching(context, watch))
            stack.enter_context(informer.subscribed(partial(self._changed, watch)))
            stack.enter_context(informer.waking(self._wake))
            stores[watch] = informer.store
        self._stores, self._must_delegate, self._must_restore = stores, True, True
        self._publisher.follow(kinds, stores)
        self._pipeline.askers.clear()  # the routers' slices may have come or gone
        return stack

    def _changed(self, watch: Watch[Any], old: Any, new: Any) -> None:
        if watch is NAMESPACES:
            self._must_delegate |= changes_domains(old, new)
        elif watch is self._saved_watch:
            self._must_restore = True
        elif watch in ROUTER_SLICES:
            for _, address in (pod for it in (old, new) if it for pod in router_pods(it)):
                self._pipeline.askers.pop(address, None)
        else:
            self._publisher.note(watch, old, new)
        self._wake.set()

    def _delegate(self) -> None:
        if self._must_delegate and NAMESPACES in self._stores:
            self._must_delegate = False
            namespaces = self._stores[NAMESPACES].all()
            self._claims.delegate(Delegations(namespaces, self._settings.own_domains).owners)
            self._pipeline.changed()
            self._to_judge |= dict.fromkeys(self._claims.names())

    def _restore(self) -> None:
        if self._must_restore and self._saved_watch in self._stores:
            self._must_restore, self._must_offer = False, True
            self._saved = next(iter(self._stores[self._saved_watch].all()), None)
            self._claims.restore(order_in(self._saved), is_partial=bool(self.unread))
            self._pipeline.changed()
            self._to_judge |= {name: None for name, it in self._claims.order.items() if len(it) > 1}

    def _note_unread(self, kinds: Set[str]) -> None:
        lacking = {it.watch for it in self._informers if it.is_forbidden or not it.synced.is_set()}
        saved = self._saved_watch
        unread = {kind for kind in kinds if lacking and lacking & {saved, *watches_for([kind])}}
        if unread != self.unread:
            self.unread, self._must_restore = unread, True
            self._unread_changed.set()

    def _name_changed(self, name: Name) -> None:
        self._pipeline.changed()
        self._to_judge[name] = None

    def _judge(self) -> Steps:
        """Notes the order of the claims to each changed name, and tells the losers."""
        names, self._to_judge = self._to_judge, {}
        for name in names:
            if self._claims.note_order(name, self._pipeline.policy.kinds_for(name)):
                self._must_offer = True
                self._pipeline.changed()
            for rule in self._pipeline.policy.rules_of(name):
                if isinstance(rule.action, Discover) and not rule.would:
                    for loser, winner in self._claims.losers(name, rule.action):
                        self._warn(loser, "NameTaken", self._why_lost(name, winner))
                        yield
            yield

    def _why_lost(self, name: Name, winner: Claim | None) -> str:
        if winner is None:
            why = f"its domain was given to the namespace {self._claims.owner_of(name)}"
        else:
            why = f"the {winner.kind} {show_key((winner.namespace, winner.name))} holds it"
        return f"{to_text(name)[:-1]} does not lead here within the cluster: {why}"

    def _warn(self, claim: Claim, reason: str, message: str) -> None:
        about = ObjectMeta(claim.name, claim.namespace, uid=claim.uid)
        self._events.warning(KINDS[claim.kind], about, reason, message)
