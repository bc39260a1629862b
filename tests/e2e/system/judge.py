"""Holds the running system to the model, from outside."""

import contextlib
import itertools
import threading

import requests

from tests.e2e.system.model import ALWAYS_DENIED, DENIED_BY, MIRROR_NAMES, NEVER_ALLOWED, STRANGER
from tests.e2e.system.objects import TEAM
from tests.e2e.system.traffic import NAMES, Clients, resolve
from tests.support.cluster import Refused
from tests.support.contract import conditions
from tests.support.egress import slice_ports
from tests.support.waiting import eventually

LAG_BOUND = 60
"""Seconds for which a status may be green and wrong, where it rests on a watch that can lag."""
_FIREWALLS = "allow", "base", "staged", "pair", "mirrors"


class Breach(Exception):
    """No AssertionError, so that `eventually` never takes it for "not yet"."""


class Judge(contextlib.ExitStack):
    def __init__(self, system):
        super().__init__()
        self._system, self._model = system, system.model
        self._clients = self.enter_context(Clients(system.network))
        self._breaches = []
        self._done = threading.Event()
        self.sweeps = 0
        self.faulted = set()
        """The processes that have met a fault since everything last converged."""
        self.may_lag = True
        """Whether anything but a spec has changed since then, so that green needs no new report."""

    def start(self):
        self._repeat(self._be_the_kubelet, 0.25)
        if self._system.is_release:  # its first Deny overtakes the Allow, which would hide the rest
            self.settle()
        self._repeat(self._judge_packets, 0.02)
        self.settle()
        self._steady_port = slice_ports(self._system.cluster, "steady-egress", TEAM)["main"]
        self._repeat(self._judge_pods, 0.2)
        self._repeat(self._judge_answers, 0.05)
        self._repeat(self._judge_connections, 0.05)
        return self

    def check(self):
        """Raises what the traffic has met, or else a green status that is wrong already."""
        if self._breaches:
            raise Breach(self._breaches[0])
        if not self.may_lag and (wrong := self._wrong_though_green(exact=True)):
            raise Breach(f"green, and wrong: {wrong}")
        return True

    def watch(self, sweeps):
        """Lets traffic flow for a while."""
        end = self.sweeps + sweeps
        eventually(lambda: self.check() and self.sweeps >= end, timeout=120, interval=0.3)

    def expect_green_to_be_true(self):
        """Agents may still be cut off: it is for the managers to notice that."""

        def is_true():
            self.check()
            wrong = self._wrong_though_green(exact=False)
            assert not wrong, f"green, and wrong for {LAG_BOUND} s: {wrong}"
            return True

        eventually(is_true, timeout=LAG_BOUND, interval=0.3)

    def expect_saved_rules(self, machine):
        """A machine that had rules loads them after a reboot, with or without the API server."""
        eventually(lambda: self.check() and (STRANGER, ALWAYS_DENIED) in machine.seen_closed)

    def settle(self):
        """Everything turns green and agrees with what is wanted, and then nothing is written."""
        eventually(self._has_converged, timeout=120, interval=0.3)
        self._system.start_pods()
        eventually(self._have_pods_converged, timeout=60, interval=0.3)
        with self._system.lock:
            self._model.converge()
            for machine in self._system.machines:
                machine.is_converged = True
        eventually(self._is_at_rest)
        assert self._has_converged()
        self.faulted.clear()
        self.may_lag = False

    def _has_converged(self):
        self.check()
        system = self._system
        assert not (unready := [it for it in system.processes if not it.is_ready]), f"{unready}"
        for subject in (*_FIREWALLS, "friends", "policy", "egress", "steady-egress"):
            stored = system.stored(system.objects(subject)[-1])
            if self._model.wanted[subject] is None:
                assert not stored, f"{subject} is not gone"
            else:
                assert self._is_green(subject), f"{subject}: {stored.get('status')}"
        wrong = [*self._wrong_packets(self._model.wanted), *self._wrong_connections()]
        wrong += self._wrong_answers(system.managers, NAMES)
        assert not wrong, f"all is green, but: {wrong}"
        return True

    def _have_pods_converged(self):
        self.check()
        for pod in self._system.workloads.running:
            wanted = self._model.wanted["mirrors"] if pod.is_builder else MIRROR_NAMES
            with self._system.lock:
                reached = self._system.workloads.reached(pod, MIRROR_NAMES)
            assert reached == set(wanted), f"all is green, but {pod} reaches {reached}"
        return True

    def _is_at_rest(self):
        def requests_(pattern):
            return [it for each in self._system.processes for it in each.proxy.seen(pattern)]

        self.check()
        writes, renewals = requests_("(?!GET|.*/leases)"), len(requests_("PUT .*/leases"))
        eventually(lambda: len(requests_("PUT .*/leases")) >= renewals + 4, interval=0.2)
        later = set(requests_("(?!GET|.*/leases)")) - set(writes)
        assert not later, f"written at rest: {later}"
        return True

    def _is_green(self, subject):
        """Whether a firewall is Enforced, or anything else Ready, for what is wanted."""
        if self._model.wanted[subject] is None:
            return False
        for stored in map(self._system.stored, self._system.objects(subject)):
            condition = conditions(stored).get("Enforced" if subject in _FIREWALLS else "Ready", {})
            current = {"status": "True", "observedGeneration": stored["metadata"]["generation"]}
            if not current.items() <= condition.items():
                return False
        if subject in self._model.typos:
            raise Breach(f"{subject} is green with a typo")
        return True

    def _wrong_though_green(self, exact):
        """With `exact`, only what a report vouches for. Otherwise also what follows by a watch."""
        system = self._system
        in_force = set(filter(self._is_green, _FIREWALLS))
        if not exact:
            in_force |= {machine.name for machine in system.machines if "staged" in in_force}
            in_force |= {"friends"} if "allow" in in_force and self._is_green("friends") else set()
        wrong = self._wrong_packets(in_force)
        if "mirrors" in in_force:
            wrong += self._too_open_for_pods()
        excused = self.faulted if exact else ()  # a replica that is cut off confirms nothing
        managers = [it for it in system.managers if it.serving and it not in excused]
        if self._is_green("policy"):
            wrong += self._wrong_answers(managers, ["policy"])
        if not exact:
            wrong += self._wrong_answers(managers, ["service"]) + self._wrong_connections()
        return wrong

    def _wrong_packets(self, in_force):
        wrong = []
        with self._system.lock:
            for machine in self._system.machines:
                vouched = in_force if machine.is_registered else ()
                arrived = self._clients.sweep(machine)
                for (source, port), passes in self._model.certain(machine.name, vouched).items():
                    was_closed = machine.is_converged or (source, port) in machine.seen_closed
                    if passes and not arrived[source, port]:
                        wrong.append(f"port {port} of {machine} is closed to {source}")
                    elif not arrived[source, port]:
                        machine.seen_closed.add((source, port))
                    elif not passes and (was_closed or DENIED_BY[port] in vouched):
                        wrong.append(f"port {port} of {machine} is open to {source}")
        return wrong

    def _too_open_for_pods(self):
        """A dead agent opens nothing, so only what is open can be wrong."""
        workloads = self._system.workloads
        closed = set(MIRROR_NAMES) - set(self._model.wanted["mirrors"])
        with self._system.lock:
            builders = [it for it in workloads.running if it.is_builder and it.machine.is_ready]
            vouched = [pod for pod in builders if pod.machine.is_registered]
            reached = {pod: workloads.reached(pod, closed) for pod in vouched}
        return [f"{pod} reaches {names}" for pod, names in reached.items() if names]

    def _wrong_answers(self, managers, subjects):
        return [
            f"{manager} answers {found} for {subject}"
            for manager in managers
            for subject in subjects
            if (found := resolve(manager, subject)) != self._model.wanted[subject]
        ]

    def _wrong_connections(self):
        system, wrong = self._system, []
        for subject in filter(self._is_green, ("egress", "steady-egress")):
            port = slice_ports(system.cluster, subject, TEAM).get("main", 0)
            if (found := self._clients.call(system.relay, port)) != self._model.wanted[subject]:
                wrong.append(f"{subject} leads to {found}")
        return wrong

    def _judge_packets(self):
        self._breaches += self._wrong_packets(in_force=())
        self.sweeps += 1

    def _judge_pods(self):
        workloads = self._system.workloads
        with self._system.lock:
            for pod in workloads.running:
                workloads.send(pod, NEVER_ALLOWED)
            for pod, name in workloads.take_arrivals():
                if pod.is_builder and name in NEVER_ALLOWED:
                    self._breaches.append(f"{pod} reaches {name}")

    def _judge_answers(self):
        for manager, subject in itertools.product(self._system.managers, NAMES):
            if run := manager.serving:
                before = set(self._model.possible[subject])
                found = resolve(manager, subject)
                if run is manager.serving and found not in before | self._model.possible[subject]:
                    self._breaches.append(f"{manager} answers {found} for {subject}")

    def _judge_connections(self):
        relay = self._system.relay
        if run := relay.serving:
            found = self._clients.call(relay, self._steady_port)
            if run is relay.serving and found != self._model.wanted["steady-egress"]:
                self._breaches.append(f"the egress that never changes leads to {found}")

    def _be_the_kubelet(self):
        for process in self._system.processes:
            with contextlib.suppress(requests.RequestException, Refused):  # during a restore
                process.probe()

    def _repeat(self, step, interval):
        def run():
            try:
                while not self._done.wait(interval):
                    step()
            except Exception as error:
                self._breaches.append(f"{step.__name__}: {error!r}")
                raise

        thread = threading.Thread(target=run)
        thread.start()
        self.callback(thread.join)
        self.callback(self._done.set)
