"""The firewall's plan, carried out on caches in memory: for histories too many for a server."""

import zlib
from datetime import UTC, datetime
from ipaddress import IPv4Address
from uuid import NAMESPACE_DNS, uuid5

import msgspec

from api.firewall.addressset import AddressSet
from api.firewall.node import NodeFirewallStatus
from api.firewall.pods import Namespace, NetworkedPod
from api.node import NodeState, PodState
from controllers.firewall import revisions
from controllers.firewall.cached import CACHED_FIREWALLS as FIREWALLS
from controllers.firewall.cached import CachedFirewall
from controllers.firewall.limits import Limits
from controllers.firewall.planner import Planner
from controllers.firewall.pod_health import PODS, Pod
from controllers.firewall.watches import (
    AGENT_PODS,
    NAMESPACES,
    NETWORKED_PODS,
    NODE_FIREWALLS,
    NODE_STATES,
    SETS,
)
from manager.kube.store import Store, View, controller_uid
from manager.runtime.conditions import next_status
from manager.runtime.plan import Child
from tests.support.firewall import API_VERSION, address_set, agent_report, cluster_firewall, node

REVISIONS = revisions.revisions_in("default")


def finish(planning):
    while True:
        try:
            next(planning)
        except StopIteration as done:
            return done.value


class World:
    def __init__(self, *nodes, **limits):
        self.planner = Planner(REVISIONS, Limits(**limits))
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        watches = FIREWALLS, NODE_FIREWALLS, NODE_STATES, AGENT_PODS, REVISIONS, SETS, PODS
        self.stores = {watch: Store() for watch in (*watches, NETWORKED_PODS, NAMESPACES)}
        apps = {"metadata": {"name": "apps", "labels": {"team": "ci"}}}
        self.stores[NAMESPACES].put(msgspec.convert(apps, Namespace))
        self.written = []
        self.refused = set()
        """The names of children that admission does not let be written."""
        for name in nodes:
            self.put_node(name)

    @property
    def node_names(self):
        return [name for _, name in self.stores[NODE_STATES].all_keys()]

    def put_node(self, name, ready="True", pod_range=None, **labels):
        status = {"conditions": [{"type": "Ready", "status": ready}]}
        status["addresses"] = [{"type": "InternalIP", "address": self.address_of(name)}]
        rest = {"spec": {"podCIDRs": [pod_range] if pod_range else []}, "status": status}
        self.stores[NODE_STATES].put(msgspec.convert(node(name, labels) | rest, NodeState))

    def address_of(self, name):
        return str(IPv4Address(zlib.crc32(name.encode())))

    def put_pod(self, name, at, ready=True, *, owner="", status=(), **metadata):
        """Its readiness changes now."""
        condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": self.now}
        pod = {
            "metadata": {"name": name, "namespace": "apps", "uid": str(uuid5(NAMESPACE_DNS, name))}
            | {"ownerReferences": [{"uid": owner}] if owner else []}
            | metadata,
            "spec": {"nodeName": at},
            "status": {"conditions": [condition], **dict(status)},
        }
        self.stores[PODS].put(msgspec.convert(pod, Pod))
        self.stores[NETWORKED_PODS].put(msgspec.convert(msgspec.to_builtins(pod), NetworkedPod))

    def put_set(self, name, **spec):
        """Applies and reconciles it."""
        self._store(SETS, msgspec.convert(address_set(name, **spec), AddressSet))
        found = self.stores[SETS].get(("", name))
        planned = finish(self.planner.plan_set(found, View(self.stores, self.now)))
        self._report(found, planned)
        return found

    def put_agent(self, at):
        metadata = {"name": f"agent-{at}", "namespace": "netsteward-agent"}
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        pod = {"metadata": metadata, "spec": {"nodeName": at}, "status": status}
        self.stores[AGENT_PODS].put(msgspec.convert(pod, PodState))

    def remove_node(self, name):
        self.stores[NODE_STATES].remove(("", name))

    def is_down(self, name):
        return self.stores[NODE_STATES].get(("", name)).is_down

    def firewall(self, name):
        return self.stores[FIREWALLS].get(("", name))

    def child(self, name, at):
        return self.stores[NODE_FIREWALLS].get(("", f"{name}-{at}"))

    def last_good(self, name):
        return revisions.saved(self.firewall(name), self.stores[REVISIONS]).data.spec

    def apply(self, name, *rules, **spec):
        made = msgspec.convert(cluster_firewall(name, *rules, **spec), CachedFirewall)
        made.metadata.uid = name
        self._store(FIREWALLS, made)

    def change_leader(self):
        self.stores = {watch: Store(store.all()) for watch, store in self.stores.items()}

    def report(self, name, at, status="True", **agent):
        if (child := self.child(name, at)) and not self.is_down(at):
            reported = agent_report(child.metadata.generation, status, **agent)
            child.status = msgspec.convert(reported, NodeFirewallStatus)

    def load_all(self, name):
        for at in self.node_names:
            self.report(name, at)

    def enforces(self, name, at):
        return self._reported(name, at) == "True" and not self.is_down(at)

    def has_failed(self, name, at):
        return self._reported(name, at) == "False" or self.is_down(at)

    def planning(self, name):
        return self.planner.plan_firewall(self.firewall(name), View(self.stores, self.now))

    def reconcile(self, name, lose_status=False):
        """With `lose_status`, the leader dies after it has written the children."""
        firewall = self.firewall(name)
        planned = finish(self.planning(name))
        if planned.stages is not None:
            self._converge(name, [child for stage in planned.stages for child in stage])
        if lose_status:
            self.change_leader()
        elif not planned.leave_status:
            self._report(firewall, planned)
        return planned

    def _report(self, subject, planned):
        subject.status = next_status(
            *(subject.metadata, subject.status, planned.outcome, self.now),
            *(planned.status, planned.conditions),
        )

    def _reported(self, name, at):
        child = self.child(name, at)
        ready = child and child.status.condition("Ready")
        return ready and ready.observed_generation == child.metadata.generation and ready.status

    def _converge(self, name, children):
        owner = {"apiVersion": API_VERSION, "kind": "ClusterFirewall", "name": name, "uid": name}
        for child in children:
            if isinstance(child, Child) and child.key[1] not in self.refused:
                references = {"ownerReferences": [owner | {"controller": True}]}
                body = child.body | {"metadata": child.body["metadata"] | references}
                made = msgspec.json.decode(msgspec.json.encode(body), type=child.watch.type)
                self._store(child.watch, made)
                self.written.append(made.metadata.name)
        wanted = {(child.watch, child.key) for child in children}
        for watch in (NODE_FIREWALLS, REVISIONS):
            for each in self.stores[watch].by(controller_uid, name):
                if (watch, each.metadata.key) not in wanted:
                    self.stores[watch].remove(each.metadata.key)

    def _store(self, watch, made):
        old = self.stores[watch].get(made.metadata.key)
        made.metadata.generation = 1
        if old and hasattr(old, "spec"):
            made.metadata.generation = old.metadata.generation + (old.spec != made.spec)
            made.status = old.status
        self.stores[watch].put(made)
