"""The whole system, through seeded histories of edits, typos and faults.

`make soak` runs many seeds. To study a failure, set SYSTEM_SEEDS=7,8 and SYSTEM_ROUNDS, or leave
moves out with a regular expression in SYSTEM_WITHOUT. SYSTEM_RELEASE=1 tests the last release.
"""

import itertools
import os
import random
import re
import time

import pytest

from tests.e2e.system.judge import Judge
from tests.e2e.system.model import (
    ALWAYS_ALLOWED,
    ALWAYS_DENIED,
    BASE_PORTS,
    OFFICE,
    PARTNER,
    SOMETIMES_ALLOWED,
    STAGED_PORTS,
)
from tests.e2e.system.system import TARGET_PORTS, System
from tests.support.cluster import running_cluster

SEEDS = [int(seed) for seed in os.environ.get("SYSTEM_SEEDS", "1,2,3").split(",")]
ROUNDS = int(os.environ.get("SYSTEM_ROUNDS", 2))
WITHOUT = re.compile(os.environ.get("SYSTEM_WITHOUT", "$^"))


class History:
    """Edits, typos and faults are dealt from shuffled decks, so that none is rare."""

    def __init__(self, system, judge, seed):
        self._system, self._judge, self._rng = system, judge, random.Random(seed)
        self._wanted = system.model.wanted
        self._edits, self._faults = self._deck("edit_", "mistype_"), self._deck("fault_")

    def play_round(self):
        system, judge, rng = self._system, self._judge, self._rng
        moves = [*itertools.islice(self._edits, 8), *itertools.islice(self._faults, 3)]
        rng.shuffle(moves)
        moves.insert(0, next(self._faults))  # so that no edit goes without one
        # A restore may go back to before this round, or to any moment of it.
        moves.insert(rng.randrange(len(moves)), system.snapshot)
        for move in moves:
            self._note(f"{move.__name__} {move() or ''}")
            judge.watch(rng.choice([0, 0, 20, 100]))
        judge.watch(100)
        self._note("heal all but the agents")
        system.heal([*system.managers, system.relay])
        judge.expect_green_to_be_true()
        self._note("heal the agents, and mend the typos")
        system.heal(system.machines)
        system.mend()
        judge.settle()
        if self._wanted["pair"] is None:  # so that the next pair's Allow has no last good rules
            system.cluster.delete("ClusterFirewall", "pair-allow")
            system.cluster.wait_gone("ClusterFirewall", "pair-allow")

    def edit_base(self):
        return self._write("base", (ALWAYS_DENIED,), BASE_PORTS)

    def edit_allow(self, typo=False):
        return self._write("allow", (ALWAYS_DENIED,), BASE_PORTS, typo)

    def edit_friends(self, typo=False):
        self._judge.may_lag = True
        return self._write("friends", (), (OFFICE, PARTNER), typo)

    def edit_staged(self):
        if self._wanted["staged"] and self._rng.random() < 0.3:
            return self._system.write("staged", None)
        return self._write("staged", STAGED_PORTS[:1], STAGED_PORTS[1:])

    def edit_mirrors(self, typo=False):
        return self._write("mirrors", (ALWAYS_ALLOWED,), SOMETIMES_ALLOWED, typo)

    def edit_pods(self):
        """A builder's address goes to a bystander, or the other way round."""
        if pods := self._system.workloads.running:
            self._judge.may_lag = True
            return self._system.workloads.replace(self._rng.choice(pods))
        return "skipped"

    def edit_policy(self, typo=False):
        address = f"192.0.2.{self._rng.randrange(2, 250)}"
        self._system.write("policy", address, typo)
        return address

    def edit_service(self):
        address = None if self._wanted["service"] else f"10.96.0.{self._rng.randrange(100, 250)}"
        self._system.write("service", address)
        return address

    def edit_egress(self):
        self._system.write("egress", self._rng.choice(TARGET_PORTS))

    def edit_role(self):
        self._judge.may_lag = True
        machine = self._rng.choice(self._system.machines)
        self._system.give_role(
            machine, {"edge": "core", "core": "edge"}[self._wanted[machine.name]]
        )
        return machine

    def edit_nodes(self):
        """One node comes, and perhaps another goes."""
        self._judge.may_lag = True
        if len(self._system.machines) > 3:
            self._system.leave(self._rng.choice(self._system.machines))
        machine = self._system.join(self._rng.choice(["edge", "core"]))
        if self._rng.random() < 0.5:
            machine.proxy.inject("", delay=3.5)
        return machine

    def mistype_allow(self):
        return self.edit_allow(typo=True)

    def mistype_friends(self):
        return self.edit_friends(typo=True)

    def mistype_mirrors(self):
        return self.edit_mirrors(typo=True)

    def mistype_policy(self):
        return self.edit_policy(typo=True)

    def mistype_new_allow_before_a_deny(self):
        if self._wanted["pair"]:
            self._system.write("pair", None)
        elif not self._is_being_deleted("pair"):
            self._system.write("pair", True, typo=True)

    def fault_delay(self):
        return self._afflict(lambda it: it.proxy.inject("", delay=3.5))

    def fault_throttle(self):
        def throttle(process):
            process.proxy.inject("", status=429, headers={"Retry-After": "1"})
            process.proxy.stall_open_watches()

        return self._afflict(throttle)

    def fault_cut(self):
        return self._afflict(lambda it: it.proxy.cut())

    def fault_lose_replies(self):
        skip = self._rng.randrange(2)
        for process in self._system.processes:
            process.proxy.inject("GET /version", lose_reply=True, skip=skip, times=1)
            process.proxy.inject("(?!GET|.*/leases)", lose_reply=True, times=2)

    def fault_kill(self):
        def kill(process):
            process.kill()
            if at_once:
                process.start()

        at_once = self._rng.random() < 0.5
        return self._afflict(kill)

    def fault_reboot(self):
        self._judge.may_lag = True
        machine = self._rng.choice(self._system.machines)
        with self._system.lock:
            had_rules = machine.is_converged
            self._system.workloads.stop(lambda pod: pod.machine is machine)
            machine.reboot()
        machine.start()
        if had_rules:
            self._judge.expect_saved_rules(machine)
        return machine

    def fault_delete_node(self):
        self._judge.may_lag = True
        machine = self._rng.choice(self._system.machines)
        machine.unregister()
        return machine

    def fault_restore(self):
        self._judge.may_lag = True
        bump = self._rng.random() < 0.3
        self._system.restore(bump)
        return "with a bumped revision" * bump

    def _afflict(self, fault):
        """One of the agents, and one of the others."""
        system = self._system
        chosen = [
            self._rng.choice(it) for it in (system.machines, [*system.managers, system.relay])
        ]
        self._judge.faulted.update(chosen)
        for process in chosen:
            fault(process)
        return chosen

    def _write(self, subject, always, optional, typo=False):
        """Gives the subject another value, unless its name is still taken."""
        subsets = (it for size in range(3) for it in itertools.combinations(optional, size))
        value = self._rng.choice(
            [always + it for it in subsets if always + it != self._wanted[subject]]
        )
        if not self._is_being_deleted(subject):
            self._system.write(subject, value, typo)
            return value
        return "skipped"

    def _is_being_deleted(self, subject):
        system = self._system
        return self._wanted[subject] is None and system.stored(system.objects(subject)[-1])

    def _deck(self, *prefixes):
        names = [name for name in dir(self) if name.startswith(prefixes)]
        moves = [getattr(self, name) for name in names if not WITHOUT.search(name)]
        if self._system.is_release:  # it has no rules for pods
            moves = [move for move in moves if not move.__name__.endswith("mirrors")]
        while True:
            yield from self._rng.sample(moves, len(moves))

    def _note(self, text):
        print(f"{time.strftime('%X')} {text}")


@pytest.mark.timeout(300 * ROUNDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_history_breaks_a_promise(seed, tmp_path):
    release = bool(os.environ.get("SYSTEM_RELEASE"))
    with (
        running_cluster(tmp_path) as cluster,
        System(cluster, release) as system,
        Judge(system.start()) as judge,
    ):
        judge.start()
        system.snapshot()
        history = History(system, judge, seed)
        for _ in range(ROUNDS):
            history.play_round()
