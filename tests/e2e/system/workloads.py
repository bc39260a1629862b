"""Pods on the machines, which look names up and send to mirrors whose addresses always change."""

import contextlib
import itertools
import socket

from tests.e2e.firewall.names import MIRRORS, Resolver, look_up, new_address
from tests.e2e.firewall.pods import Pod
from tests.e2e.firewall.site import open_socket
from tests.e2e.system.model import MIRROR_PORT, OFFICE, UNASKED
from tests.e2e.system.objects import BUILDER, TEAM

_END = "end"


class Workload(Pod):
    """A builder, which the firewall for pods selects, or a bystander."""

    def __init__(self, machine, is_builder, like=None):
        super().__init__(machine, TEAM, like=like, labels=BUILDER if is_builder else {})
        self.machine, self.is_builder, self.is_in_snapshot = machine, is_builder, False

    def __repr__(self):
        return f"{'builder' if self.is_builder else 'bystander'} {self.name} on {self.machine}"


class Workloads(contextlib.ExitStack):
    def __init__(self, cluster, network, lock):
        super().__init__()
        self.running = []
        self._cluster, self._network, self._lock = cluster, network, lock
        self._sent, self._arrived, self._numbers = {}, [], itertools.count()
        network.ip(f"route add local {MIRRORS[4]} dev lo")
        self.enter_context(Resolver(network, OFFICE))
        self._receiver = self.enter_context(open_socket(network, OFFICE, socket.SOCK_DGRAM))
        self._receiver.bind(("", MIRROR_PORT))
        self.callback(self.stop, lambda pod: True)

    def start(self, machine, is_builder, like=None):
        """Starts a pod, which sends before its address is reported."""
        pod = Workload(machine, is_builder, like).start()
        self._network.ip(f"route replace {pod.addresses[4]} via {machine.node.address}")
        with self._lock:
            self.running.append(pod)
            self.send(pod, [UNASKED])
        return pod.report()

    def stop(self, is_meant):
        with self._lock:
            for pod in list(filter(is_meant, self.running)):
                self.running.remove(pod)
                pod.stop()

    def replace(self, pod):
        """Gives a pod's address to one of the other kind."""
        self.stop(lambda it: it is pod)
        pod.delete()
        return self.start(pod.machine, not pod.is_builder, like=pod)

    def delete_stopped(self):
        names = {pod.name for pod in self.running}
        for stored in self._cluster.list("Pod", TEAM):
            if (name := stored["metadata"]["name"]) not in names:
                self._cluster.kubectl("delete", "pod", name, "-n", TEAM, "--force", "--wait=false")

    def fill(self, machines):
        """Gives each machine both kinds of pod."""
        had = {(pod.machine, pod.is_builder) for pod in self.running}
        for place in itertools.product(machines, (True, False)):
            if place not in had:
                self.start(*place)

    def send(self, pod, names, patience=0.1):
        """Sends to each name that is answered in time. Returns the try's number."""
        attempt = next(self._numbers)
        self._sent[attempt] = pod
        with open_socket(pod.host, OFFICE, socket.SOCK_DGRAM) as sender:
            for name in names:
                with contextlib.suppress(OSError):  # a new pod's packets are held
                    address = self._address_of(pod, name, patience)
                    sender.sendto(f"{attempt} {name}".encode(), (address, MIRROR_PORT))
        return attempt

    def reached(self, pod, names):
        """Those of the names that the pod reaches now, or None if nothing of it gets through."""
        attempt = self.send(pod, [*names, _END], patience=2)
        self._receiver.settimeout(2)
        with contextlib.suppress(TimeoutError):
            while (attempt, _END) not in self._arrived:
                self._receive()
            return {name for it, name in self._arrived if it == attempt} - {_END}
        return None

    def take_arrivals(self):
        """Each pod and name whose packet has arrived since the last call."""
        self._receiver.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while True:
                self._receive()
        arrived, self._arrived = self._arrived, []
        return [(self._sent[attempt], name) for attempt, name in arrived]

    def _receive(self):
        attempt, name = self._receiver.recv(100).decode().split()
        self._arrived.append((int(attempt), name))

    @staticmethod
    def _address_of(pod, name, patience):
        if name in (_END, UNASKED):
            return OFFICE if name == _END else new_address()
        return look_up(pod.host, name, server=OFFICE, patience=patience)[0]
