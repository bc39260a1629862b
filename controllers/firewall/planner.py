"""Runs the pure plans, and holds the only state that outlasts a pass: who was granted what room.

Plans run side by side, and a status is written only after the children. So each grant is noted
here at once, for as long as the leader's cache lives. A new leader starts from the statuses.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from api.firewall.addressset import AddressSet, AddressSetStatus
from api.meta import Object
from controllers.firewall import acceptance, fanout, sets
from controllers.firewall.acceptance import Verdict
from controllers.firewall.cached import CACHED_FIREWALLS, CachedFirewall
from controllers.firewall.limits import Limits, SetUsage
from controllers.firewall.revisions import Revision
from controllers.firewall.state import read_state
from controllers.firewall.watches import NETWORKED_PODS, SETS
from manager.kube.store import Store, View
from manager.kube.watch import Watch
from manager.runtime.plan import Planning

S = TypeVar("S", bound=Object)
G = TypeVar("G")


class Planner:
    def __init__(self, saved_in: Watch[Revision], limits: Limits) -> None:
        self._saved_in = saved_in
        self._limits = limits
        self._grants = WeakKeyDictionary[Store[Any], dict[str, Any]]()

    def plan_firewall(self, firewall: CachedFirewall, view: View) -> Planning:
        state = yield from read_state(firewall, view, self._saved_in)
        verdicts = self._granted(view[CACHED_FIREWALLS], lambda it: Verdict(it.status.usage))
        verdict = yield from acceptance.judge(state, verdicts, self._limits)
        verdicts[firewall.metadata.uid] = verdict
        return (yield from fanout.plan(state, verdict))

    def plan_set(self, subject: AddressSet, view: View) -> Planning:
        granted = self._granted(view[SETS], lambda it: _set_usage(it.status))
        planned = yield from sets.plan(subject, view, self._saved_in, granted, self._limits)
        if isinstance(planned.status, AddressSetStatus):
            granted[subject.metadata.uid] = _set_usage(planned.status)
        return replace(planned, demands=[NETWORKED_PODS] if sets.follows_pods(subject.spec) else [])

    def _granted(self, subjects: Store[S], recorded: Callable[[S], G]) -> dict[str, G]:
        """The grant of each subject by its UID, in a dictionary that all plans share."""
        grants = self._grants.setdefault(subjects, {})
        present = {each.metadata.uid: each for each in subjects.all()}
        for uid in grants.keys() - present.keys():
            del grants[uid]
        grants.update({uid: recorded(present[uid]) for uid in present.keys() - grants.keys()})
        return grants


def _set_usage(status: AddressSetStatus) -> SetUsage:
    return SetUsage() if status.size is None else SetUsage(1, status.size)
