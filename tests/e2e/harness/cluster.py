"""What tests do with a cluster of real nodes."""

import contextlib
import shutil
from pathlib import Path
from string import Template

from netsteward.demo import binaries
from netsteward.demo.control_plane import KubectlFailed
from netsteward.install import DEFAULT_NAMESPACE
from netsteward.install.bundle import DEFAULT_IMAGE
from tests.e2e.harness import daemons, network
from tests.e2e.harness.node import Node
from tests.support.cluster import Cluster
from tests.support.install import CONFIG
from tests.support.waiting import eventually

KUBE_DNS_IP = "10.96.0.10"

# Python as a container's first process would ignore SIGTERM.
_PRELUDE = "import signal, sys; signal.signal(signal.SIGTERM, lambda *_: sys.exit())\n"


class RealCluster(Cluster, contextlib.ExitStack):
    """A `Cluster` whose pods run, on Ready nodes of these names. Logs stay in `folder`.

    The control plane runs on the first node, and `name`, `ip`, `run` and `network` are that one's.
    """

    image = DEFAULT_IMAGE
    """The project's. It also has Python and glibc, so it serves for clients and servers."""

    def __init__(self, folder, stock, *names):
        contextlib.ExitStack.__init__(self)
        self._folder, self._stock, self._cluster_dns = folder, stock, KUBE_DNS_IP
        self.nodes = []
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.callback(shutil.rmtree, folder / "etcd", ignore_errors=True)
            self.outside = self.enter_context(network.gateway())
            first, *_ = machines = [self._power_on(name) for name in names]
            self.name, self.ip, self.run = first.name, first.ip, first.run
            self.network = first.host.entered
            Cluster.__init__(self, self.enter_context(daemons.NodePlane(folder, first)))
            self.plane.start("kube-scheduler")
            self._join(machines)
            on_failure.pop_all()

    def add_node(self, name):
        self._join([node := self._power_on(name)])
        return node

    def _power_on(self, name):
        self.nodes.append(node := Node(self._folder / name, len(self.nodes) + 1))
        self.enter_context(node).power_on(self.outside)
        return node

    def _join(self, machines):
        def pod_ranges():
            return (self.get("Node", node.name) or {}).get("spec", {}).get("podCIDRs")

        for node in machines:
            node.boot(self.plane, self._stock, self._cluster_dns)
        for node in machines:
            peers = [each for each in self.nodes if each.pod_ranges]
            node.start_networking(self.plane, eventually(pod_ranges, 120, 0.2), peers)
        self.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=120s")

    def request(self, *arguments, **options):
        with self.network():
            return super().request(*arguments, **options)

    def set_cluster_dns(self, address):
        """Restarts the kubelets, so that new pods resolve through this address."""
        if address != self._cluster_dns:
            self._cluster_dns = address
            for node in self.nodes:
                node.restart_kubelet(self.plane, address)

    def start_coredns(self):
        """Makes CoreDNS the cluster's DNS, behind kube-dns."""
        programs = binaries.fetch("coredns==1.8.4")
        self.apply_template("coredns.yaml", ADDRESS=KUBE_DNS_IP, PROGRAMS=programs)
        self.set_cluster_dns(KUBE_DNS_IP)
        self.wait_for_rollout("deployment/coredns", "kube-system")

    def apply_template(self, name, **values):
        text = Template(Path(__file__).with_name(name).read_text())
        self.kubectl("apply", "--filename=-", stdin=text.substitute(values, IMAGE=self.image))

    def install(self):
        """Applies config/default, and makes it the cluster's DNS."""
        self.kubectl("apply", "--kustomize", str(CONFIG / "default"))
        service = self.get("Service", "netsteward-dns", DEFAULT_NAMESPACE)
        self.set_cluster_dns(service["spec"]["clusterIP"])
        self.wait_for_rollout("deployment/netsteward", DEFAULT_NAMESPACE)

    def wait_for_rollout(self, workload, namespace):
        self.kubectl("rollout", "status", workload, f"--namespace={namespace}", "--timeout=150s")

    def start_pod(self, name, namespace, script="signal.pause()", labels=None, **spec):
        """Runs Python source in a pod, and returns the pod once it is Ready."""
        command = ["python", "-u", "-c", _PRELUDE + script]
        container = {"name": "main", "image": self.image, "command": command}
        eventually(lambda: self.get("ServiceAccount", "default", namespace))
        self.create(
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": name, "namespace": namespace, "labels": labels or {}},
                "spec": {"containers": [container], "terminationGracePeriodSeconds": 1, **spec},
            }
        )
        scope = f"--namespace={namespace}"
        self.kubectl("wait", "--for=condition=Ready", f"pod/{name}", scope, "--timeout=120s")
        return self.get("Pod", name, namespace)

    def python(self, pod, namespace, script):
        """Runs Python source in a running pod, and returns what it printed."""
        return self.kubectl("exec", pod, f"--namespace={namespace}", "--", "python", "-c", script)

    def describe(self):
        """Pods, warnings and the ends of the containers' logs, for a failure's report."""
        parts = []
        for command in ("get pods --output=wide", "events --types=Warning"):
            try:
                parts.append(self.kubectl(*command.split(), "-A", "--request-timeout=10s"))
            except KubectlFailed as error:
                parts.append(str(error))
        for node in self.nodes:
            for log in node.logs():
                end = log.read_text(errors="replace")[-3000:]
                parts.append(f"--- {log.parents[1].name} on {node.name}\n{end}")
        return "\n".join(parts)
