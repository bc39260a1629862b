"""One machine of the cluster."""

import contextlib
import shutil

from tests.e2e.harness import daemons, images, machine, network
from tests.e2e.harness.sandbox import Sandbox
from tests.support.netns import Host


class Node(contextlib.ExitStack):
    """Has a network from the start, and daemons once it boots. Logs stay in its folder."""

    def __init__(self, folder, number):
        super().__init__()
        self.folder, self.name, self.number = folder, folder.name, number
        self.ip, self.ipv6 = network.addresses(number)
        self.pod_ranges = ()

    def power_on(self, outside):
        self.folder.mkdir()
        self.callback(shutil.rmtree, self.folder / "var/lib", ignore_errors=True)
        self.sandbox = self.enter_context(Sandbox(self.folder))
        with self.sandbox.network():
            self.host = self.enter_context(Host(new=False))
        network.plug_in(self, outside)

    def boot(self, plane, stock, cluster_dns):
        images.copy_stock(stock, self.folder)
        self.callback(daemons.start_containerd(self.sandbox).stop)
        self._kubelet = daemons.start_kubelet(self, plane, cluster_dns)
        self.callback(lambda: self._kubelet.stop())

    def start_networking(self, plane, pod_ranges, peers):
        """Does what the DaemonSets of kube-proxy and a network plugin would."""
        self.pod_ranges = pod_ranges
        self.callback(daemons.start_kube_proxy(self.sandbox, plane).stop)
        network.join_pod_network(self, peers)
        daemons.configure_cni(self.sandbox, pod_ranges)

    def restart_kubelet(self, plane, cluster_dns):
        self._kubelet.stop()
        self._kubelet = daemons.start_kubelet(self, plane, cluster_dns)

    def run(self, *command):
        """Runs a program on the node itself, and returns its output."""
        return machine.output_of(*self.sandbox.command(*command))

    def logs(self, pods="*"):
        """The log files of the containers of pods, which are matched as NAMESPACE_NAME_UID."""
        return sorted(self.folder.glob(f"var/log/pods/{pods}/*/*.log"))
