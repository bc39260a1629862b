"""Lookups and connections from a pod on every node, and the count of those that were lost."""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.e2e.harness.outside import sites
from tests.support.waiting import eventually

KINDS = "lookup", "service", "outside", "held"
"""The attempts of probe.py."""


class Attempt(NamedTuple):
    node: str
    time: str
    kind: str
    seconds: str
    outcome: str
    detail: str


class Traffic:
    def __init__(self, cluster):
        self._cluster = cluster
        self._read = {}  # by node, how many bytes of its client's log
        self.upstream_queries = cluster.enter_context(sites(cluster))
        program = json.dumps(Path(__file__).with_name("probe.py").read_text())
        cluster.apply_template("traffic.yaml", PROGRAM=program)
        cluster.wait_for_rollout("deployment/web", "shop")

    def start_on(self, *nodes):
        """Starts their clients, once kube-proxy has the Services there."""
        for node in nodes:
            eventually(lambda node=node: _has_services(node), interval=0.3)
            self._cluster.kubectl("label", "node", node.name, "traffic=flows")
            self._read[node] = 0

    def check(self):
        """Fails if an attempt was lost since the last check, or if a client has stopped trying.

        Attempts that are under way are waited for. Returns a summary.
        """
        attempts = self._new_attempts()
        earlier = len(attempts)

        def all_have_gone_on():
            attempts.extend(self._new_attempts())
            if lost := [it for it in attempts if it.outcome != "ok"]:
                raise Lost(lost)
            fresh = attempts[earlier:]
            tried = Counter((it.node, it.kind) for it in fresh)
            assert all(tried[it.name, kind] > 2 for it in self._read for kind in KINDS), tried
            crossed = {it.node for it in fresh if it.kind == "service" and it.detail != it.node}
            assert crossed == {it.name for it in self._read}, "not every node has used the tunnel"
            return True

        eventually(all_have_gone_on, interval=0.3)
        slow = Counter(it.kind for it in attempts if float(it.seconds) >= 1)
        return f"{len(attempts)} attempts, none lost; a second or longer: {dict(slow) or 'none'}"

    def _new_attempts(self):
        """From the nodes' disks, so that reading adds no traffic that a firewall would see."""
        found = []
        for node, start in self._read.items():
            logs = node.logs("ci_builder-*")
            assert len(logs) <= 1, f"the client on {node.name} was restarted"
            lines = b"".join(it.read_bytes() for it in logs)[start:].split(b"\n")[:-1]
            self._read[node] += sum(len(line) + 1 for line in lines)
            for line in lines:
                time, _, _, *fields = line.decode().split(" ", 6)
                found.append(Attempt(node.name, time, *fields))
        return found


class Lost(Exception):
    def __init__(self, attempts):
        super().__init__("\n".join([f"{len(attempts)} lost:", *map(" ".join, attempts[:40])]))
        self.attempts = attempts


def _has_services(node):
    rules = node.host.run("nft", "list", "ruleset", "ip")
    return all(f"/{it}" in rules.partition("chain endpoint-")[2] for it in ("web/", "kube-dns/"))
