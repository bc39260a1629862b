"""Two managers, real agents and a relay on one control plane, with a user who edits through it."""

import contextlib
import itertools
import threading

from tests.e2e.system.hosts import WATCH_FLAG, Machine, Network, Process, RouterPod
from tests.e2e.system.model import ALWAYS_ALLOWED, ALWAYS_DENIED, BASTION, OFFICE, Model
from tests.e2e.system.objects import ROUTER, TEAM, objects
from tests.e2e.system.workloads import Workloads
from tests.support import etcd, released
from tests.support.egress import Router
from tests.support.firewall import node, set_node_status
from tests.support.relay import tcp_server
from tests.support.replica import Replica

TARGET_PORTS = 5001, 5002, 5003
_MANAGER_FLAGS = (
    WATCH_FLAG,
    "--leader-elect-lease-duration=6s",
    "--leader-elect-renew-deadline=5s",
    "--leader-elect-retry-period=400ms",
)
_AT_FIRST = {
    "friends": (OFFICE,),
    "allow": (ALWAYS_DENIED,),
    "base": (ALWAYS_DENIED,),
    "staged": None,
    "pair": None,
    "mirrors": (ALWAYS_ALLOWED,),
    "policy": "192.0.2.1",
    "steady-service": "10.96.0.80",
    "service": None,
    "steady-egress": 5000,
    "egress": TARGET_PORTS[0],
}


class System(contextlib.ExitStack):
    def __init__(self, cluster, release=False):
        super().__init__()
        self.cluster, self.model = cluster, Model()
        self.lock = threading.RLock()
        """Held to change the model or the machines, and to judge traffic by them."""
        self.managers, self.machines = [], []
        self.is_release = release
        self._env = released.environment() if release else {}
        self._names = (f"node-{number}" for number in itertools.count())
        self._departed = []
        self.workloads = contextlib.nullcontext()

    def __exit__(self, *error):
        with self.workloads:  # before their machines
            pass
        return super().__exit__(*error)

    def start(self):
        cluster = self.cluster
        self.network = self.enter_context(Network())
        if self.is_release:
            cluster.install_crds(released.objects("manifests", "--crds"))
        home = cluster.new_namespace("manager")
        for name in ("manager-a", "manager-b"):
            role = Replica(cluster, "*", *_MANAGER_FLAGS, namespace=home, crds=not self.is_release)
            self.managers.append(self.enter_context(Process(name, cluster, self._env)).run(role))
        cluster.restart_garbage_collector()

        self.relay = self.enter_context(RouterPod(cluster, self._env, self.network))
        self.router = Router(cluster, ROUTER, [self.relay.node.address], self.relay.role.namespace)
        with self.network.entered():
            for port in (_AT_FIRST["steady-egress"], *TARGET_PORTS):
                self.enter_context(tcp_server(_say_own_port, OFFICE, port))

        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": TEAM}})
        cluster.create(node("bastion", {"role": "bastion"}))
        set_node_status(cluster, "bastion", addresses=[{"type": "InternalIP", "address": BASTION}])
        for subject, value in _AT_FIRST.items():
            self.write(subject, None if self.is_release and subject == "mirrors" else value)
        self.workloads = Workloads(cluster, self.network, self.lock)
        for role in ("edge", "edge", "core"):
            self.join(role)
        return self

    @property
    def processes(self):
        return [*self.managers, self.relay, *self.machines]

    def objects(self, subject, typo=False):
        return objects(subject, self.model.wanted[subject], self.router, typo)

    def stored(self, body):
        metadata = body["metadata"]
        return self.cluster.get(body["kind"], metadata["name"], metadata.get("namespace"))

    def write(self, subject, value, typo=False):
        """Stores the subject's objects. None deletes the last of them."""
        with self.lock:
            self.model.want(subject, value)
            (self.model.typos.add if typo else self.model.typos.discard)(subject)
        bodies = self.objects(subject, typo)
        if value is None:
            metadata = bodies[-1]["metadata"]
            self.cluster.delete(bodies[-1]["kind"], metadata["name"], metadata.get("namespace"))
        else:
            for body in bodies:
                self.cluster.apply(body)

    def join(self, role):
        machine = self.enter_context(
            Machine(next(self._names), self.cluster, self._env, self.network)
        )
        self.give_role(machine, role)
        with self.lock:
            self.machines.append(machine)
        return machine

    def give_role(self, machine, role):
        with self.lock:
            self.model.want(machine.name, role)
        machine.register(role)

    def leave(self, machine):
        with self.lock:
            self.machines.remove(machine)
        self._departed.append(machine)
        self.workloads.stop(lambda pod: pod.machine is machine)
        machine.kill()
        machine.unregister()

    def snapshot(self):
        self._snapshot = etcd.snapshot(self.cluster.plane), self.model.copy()
        for pod in self.workloads.running:
            pod.is_in_snapshot = True

    def restore(self, bump):
        saved, model = self._snapshot
        with self.lock:
            self.model.go_back_to(model)
        self.workloads.stop(lambda pod: not pod.is_in_snapshot)  # as their kubelets would
        plane = self.cluster.plane
        etcd.restore(plane, saved, etcd.revision(plane) + 100 if bump else 0, compact=bump)
        for machine in self._departed:
            machine.unregister()
        for machine in self.machines:
            machine.register(self.model.wanted[machine.name])

    def heal(self, processes):
        for process in processes:
            process.proxy.heal()
            process.start()

    def mend(self):
        """Does what a user would: corrects the typos, and registers the nodes that were deleted."""
        self.workloads.delete_stopped()
        for subject in sorted(self.model.typos):
            self.write(subject, self.model.wanted[subject])
        for machine in self.machines:
            if not machine.is_registered:
                machine.register(self.model.wanted[machine.name])

    def start_pods(self):
        """Call it when the machines have their rules: until then, no pod is under them."""
        if not self.is_release:
            self.workloads.fill(self.machines)


def _say_own_port(connection):
    connection.sendall(b"%d" % connection.getsockname()[1])
