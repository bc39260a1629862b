"""The product's processes, each behind a fault proxy of its own, and the hosts that they run on."""

import contextlib
import functools
import json
import socket
import uuid

from controllers.agent.settings import POD_VARIABLES
from tests.e2e.firewall.agent import Agent
from tests.e2e.firewall.site import Relay, listening, open_socket
from tests.e2e.system.model import DENIED_BY, OFFICE, SOURCES
from tests.support.firewall import node, set_node_status
from tests.support.netns import Host
from tests.support.proxy import Proxy
from tests.support.relay import ON_LOOPBACK, Forwarder

WATCH_FLAG = "--watch-timeout=4s"
ALWAYS_OPEN = 9
_AGENT_LABELS = {"app.kubernetes.io/name": "netsteward", "app.kubernetes.io/component": "agent"}
_AS_BOOTED = 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"'


class Network(Host):
    """A bridge, and on it the clients, the relay's targets and the ways to the API server."""

    def __init__(self):
        super().__init__()
        addresses = (f"address add {each}/24 dev br0" for each in SOURCES)
        self.ip("link add br0 address 02:00:00:00:00:02 up type bridge", *addresses)
        self._numbers = iter(range(10, 128))

    def add_host(self):
        host, number = Host(), next(self._numbers)
        host.address = f"198.51.100.{number}"
        self.link(f"port{number}", host, "eth0")
        self.ip(f"link set port{number} master br0")
        host.ip(f"address add {host.address}/24 dev eth0", f"route add default via {OFFICE}")
        host.sysctl("ipv4/ip_forward", 1)
        return host


class Process(contextlib.ExitStack):
    """One role, as the kubelet runs it."""

    def __init__(self, name, cluster, env):
        super().__init__()
        self.name, self.cluster, self._env = name, cluster, env
        self.proxy = self.enter_context(Proxy(cluster.plane))
        self._run, self.is_ready = None, False
        self.serving = None
        """This run of the process, from when it was first ready."""

    def __repr__(self):
        return self.name

    def run(self, role):
        self.role = self.push(role)
        role.account.kubeconfig(self.proxy.server)
        self.start()
        return self

    def start(self):
        """Does nothing if it runs."""
        if not self._run:
            self._spawn()
            self._run = self.role.process

    def kill(self):
        self._run, self.is_ready, self.serving = None, False, None
        self.role.kill()

    def probe(self):
        """Does what the kubelet does now and then."""
        if not (run := self._run):
            return
        ready, exited = self._is_ready(), run.child.poll() is not None
        if run is not self._run:
            return
        if exited:
            raise RuntimeError(f"{self} has exited: {self.role.log[-1000:]}")
        self.is_ready = ready
        if ready:
            self.serving = run

    def _spawn(self):
        self.role.start(wait=False, env=self._env)

    def _is_ready(self):
        return self.role.is_ready()


class HostedProcess(Process):
    """A process on a host of its own. It reaches its proxy through the network."""

    def __init__(self, name, cluster, env, network):
        super().__init__(name, cluster, env)
        self.node = self.enter_context(network.add_host())
        self._way_in = listening(network, OFFICE, 0)
        proxy = "127.0.0.1", int(self.proxy.server.rpartition(":")[2])
        self.enter_context(Relay(self._way_in, functools.partial(socket.create_connection, proxy)))

    def _spawn(self, **options):
        config = json.loads(self.role.kubeconfig.read_text())
        server = f"https://{OFFICE}:{self._way_in.getsockname()[1]}"
        config["clusters"][0]["cluster"] |= {"server": server, "tls-server-name": "127.0.0.1"}
        self.role.kubeconfig.write_text(json.dumps(config))
        with self.node.entered():
            self.role.start(wait=False, env=self._env, **options)

    def _is_ready(self):
        with self.node.entered():
            return self.role.is_ready()


class RouterPod(HostedProcess):
    def __init__(self, cluster, env, network):
        super().__init__("relay", cluster, env, network)
        role = Forwarder(cluster, WATCH_FLAG, f"--bind-address={self.node.address}")
        role.arguments = [it for it in role.arguments if it not in ON_LOOPBACK]
        self.run(role)


class Machine(HostedProcess):
    """A node with its agent, and a receiver on each port that is probed."""

    def __init__(self, name, cluster, env, network):
        super().__init__(name, cluster, env, network)
        self.site, self.receivers = self, {}
        for port in (ALWAYS_OPEN, *DENIED_BY):
            receiver = self.enter_context(open_socket(self.node, OFFICE, socket.SOCK_DGRAM))
            receiver.bind((self.node.address, port))
            self.receivers[port] = receiver
        self.is_registered, self._pod_uid, self._reported = False, None, None
        self._boot_id = cluster.plane.folder / f"{name}.boot"
        self._boot()

    def register(self, role):
        """Makes the Node and the agent's pod, if they are absent, and runs that pod."""
        cluster = self.cluster
        cluster.apply(node(self.name, {"machine": "yes", "role": role}))
        set_node_status(cluster, self.name, nodeInfo={"bootID": self._boot_id.read_text()})
        metadata = {"name": self.name, "namespace": "default", "labels": _AGENT_LABELS}
        spec = {"nodeName": self.name, "containers": [{"name": "agent", "image": "none"}]}
        pod = cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        had, self._pod_uid = self._pod_uid, pod["metadata"]["uid"]
        self.is_registered, self._reported = True, None
        values = "default", self.name, self._pod_uid
        self._env = self._env | dict(zip(POD_VARIABLES, values, strict=True))
        if had != self._pod_uid:
            if had:  # a restore has taken the pod, and its account too
                self.kill()
            state = f"--state-dir={cluster.plane.folder / self.name}"
            resolver = [] if "PYTHONPATH" in self._env else [f"--trusted-resolvers={OFFICE}"]
            self.run(Agent(cluster, self, self.name, WATCH_FLAG, state, *resolver))

    def unregister(self):
        self.is_registered = False
        self.cluster.delete("Node", self.name)

    def reboot(self):
        """Leaves the machine up, with an empty kernel and no agent."""
        self.kill()
        self._boot()
        self.node.nft("flush ruleset")
        if self.is_registered:
            set_node_status(self.cluster, self.name, nodeInfo={"bootID": self._boot_id.read_text()})

    def probe(self):
        super().probe()
        if (ready := self.is_ready) != self._reported:
            conditions = [{"type": "Ready", "status": str(ready)}]
            change = {"status": {"phase": "Running", "conditions": conditions}}
            self.cluster.patch("Pod", self.name, change, "default", "status")
            self._reported = ready

    def _boot(self):
        self._boot_id.write_text(str(uuid.uuid4()))
        self.is_converged, self.seen_closed = False, set()
        """A machine that has just booted may let in what it has not dropped yet."""

    def _spawn(self):
        super()._spawn(prefix=["unshare", "--mount", "sh", "-c", _AS_BOOTED, self._boot_id])
