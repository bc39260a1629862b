"""Seeded changes mixed with faults, compared with the model. `make soak` runs it for long."""

import itertools
import os
import random
import time

import pytest

from tests.integration.faults.rig import SOAK_MINUTES
from tests.support.cluster import unique
from tests.support.proxy import WRITES_BUT_THE_LEASE
from tests.support.waiting import eventually

SEED = int(os.environ.get("SOAK_SEED", 1))
ROUNDS = 4
ROLES = ("edge", "core")
GROWTH = {  # from the second quarter of a soak to the last
    "process_resident_memory_bytes": 4 * 2**20,
    "netsteward_asyncio_tasks": 8,
    "process_open_fds": 24,  # idle connections linger for 15 s
}


def change(world, rng):
    def some(names):
        return rng.choice(sorted(names))

    def name(prefix):
        return f"{prefix}-{rng.randrange(4)}"

    def put_firewall():
        # A deleted firewall's name stays taken until a leader releases it.
        wanted = some(world.firewalls) if len(world.firewalls) > 2 else unique("firewall")
        world.put_firewall(wanted, rng.choice(ROLES), rng.randrange(1, 9))

    def toggle_service():
        wanted = name("service")
        (world.delete_service if world.services.get(wanted) else world.put_service)(wanted)

    def delete_a_child():
        for child in world.cluster.list("NodeFirewall")[:1]:
            world.cluster.delete("NodeFirewall", child["metadata"]["name"])

    rng.choice(
        [
            lambda: world.put_node(name("node"), rng.choice(ROLES)),
            lambda: world.put_egress(name("egress"), rng.randrange(1, 6)),
            lambda: world.put_egress(name("egress"), rng.randrange(1, 6)),
            lambda: world.move_relay(f"10.244.0.{rng.randrange(1, 250)}"),
            lambda: len(world.nodes) > 1 and world.delete_node(some(world.nodes)),
            lambda: len(world.egresses) > 1 and world.delete_egress(some(world.egresses)),
            lambda: world.firewalls and world.delete_firewall(some(world.firewalls)),
            put_firewall,
            toggle_service,
            delete_a_child,
        ]
    )()


def fault(rig, rng):
    proxy, times = rng.choice(rig.replicas).proxy, rng.randrange(1, 6)

    def kill():
        with rig.killed(rig.replicas[1]):  # the other is the one whose growth is measured
            change(rig.world, rng)

    def freeze_the_leader():
        rig.heal()
        leader, follower = rig.leader()
        with rig.frozen(leader):
            change(rig.world, rng)
            eventually(follower.is_leader)

    def expire_the_watches():
        proxy.cut()
        proxy.heal()
        proxy.inject("GET .*watch=true", status=410, times=10)

    rng.choice(
        [
            lambda: proxy.inject(WRITES_BUT_THE_LEASE, lose_reply=True, times=times),
            lambda: proxy.inject("", status=503, times=times),
            lambda: proxy.inject("", status=429, headers={"Retry-After": "1"}, times=times),
            lambda: rig.cluster.delete("Lease", "netsteward", rig.namespace),
            lambda: (rig.heal(), kill()),
            proxy.cut,
            proxy.stall_open_watches,
            expire_the_watches,
            freeze_the_leader,
        ]
    )()


@pytest.mark.timeout(600 + 60 * SOAK_MINUTES)
def test_any_history_converges_to_the_model(rig):
    rng, end = random.Random(SEED), time.monotonic() + 60 * SOAK_MINUTES
    usage = []
    for round_ in itertools.count():
        if round_ >= ROUNDS and time.monotonic() > end:
            break
        for _ in range(2):
            fault(rig, rng)
            for _ in range(6):
                change(rig.world, rng)
                rig.world.check_safety()
        rig.heal()
        rig.settle()
        if SOAK_MINUTES and rig.replicas[0].is_leader():
            usage.append({metric: rig.replicas[0].metric(metric) for metric in GROWTH})
    if SOAK_MINUTES:
        check_flat(usage, round_)


def check_flat(usage, rounds):
    """Compares the lowest samples. A leak raises those, and peaks follow the last fault."""
    quarter = len(usage) // 4
    assert quarter, "too short a soak to judge growth"
    for metric, allowed in GROWTH.items():
        early = min(sample[metric] for sample in usage[quarter : 2 * quarter])
        late = min(sample[metric] for sample in usage[-quarter:])
        print(f"{metric}: {early:.0f} early, {late:.0f} late, over {rounds} rounds")
        assert late <= early + allowed
