"""Kubernetes' own programs, set up for a node in the sandbox."""

import json
import resource
import subprocess

from netsteward.demo.control_plane import ControlPlane, KubectlFailed
from tests.e2e.harness.machine import CNI_PLUGINS
from tests.e2e.harness.network import GATEWAY, POD_MTU, POD_RANGES

PAUSE_IMAGE = "localhost/pause:e2e"


class NodePlane(ControlPlane):
    """The demo's control plane on a node's address, with a scheduler and every controller."""

    def __init__(self, folder, node):
        super().__init__(folder)
        self._network, self._address = node.host.entered, node.ip
        self.port = 6443
        self.server = f"https://{node.ip}:{self.port}"

    def start(self, name):
        with self._network():
            super().start(name)

    def kubectl(self, *arguments, stdin=""):
        with self._network():
            return super().kubectl(*arguments, stdin=stdin)

    def _serves(self, path):
        try:
            return self.ca_file.exists() and bool(self.kubectl("get", "--raw", path))
        except KubectlFailed:
            return False

    def _flags(self):
        flags = super()._flags()
        client = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        changed = {
            "--bind-address": self._address,
            "--advertise-address": self._address,
            "--endpoint-reconciler-type": "lease",
            "--kubelet-preferred-address-types": "InternalIP",
        }
        return flags | {
            "kube-apiserver": [
                *(flag for flag in flags["kube-apiserver"] if flag.split("=")[0] not in changed),
                *(f"{flag}={value}" for flag, value in changed.items()),
            ],
            "kube-controller-manager": [
                *client,
                "--allocate-node-cidrs",
                f"--cluster-cidr={POD_RANGES}",
                f"--root-ca-file={self.ca_file}",
                f"--service-account-private-key-file={self.signing_key}",
                f"--flex-volume-plugin-dir={self.folder / 'volume-plugins'}",
            ],
            "kube-scheduler": client,
        }


def configure_cni(sandbox, pod_ranges):
    addresses = {
        "type": "host-local",
        "ranges": [[{"subnet": each}] for each in pod_ranges],
        "routes": [{"dst": "0.0.0.0/0"}, {"dst": "::/0"}],
    }
    bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "hairpinMode": True}
    plugins = [bridge | {"mtu": POD_MTU, "ipam": addresses}]
    network = {"cniVersion": "1.0.0", "name": "pods", "plugins": plugins}
    (sandbox.folder / "cni/pods.conflist").write_text(json.dumps(network))


def start_containerd(sandbox):
    folder = sandbox.folder
    (folder / "cni").mkdir()
    (folder / "containerd.toml").write_text(f"""
        version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE_IMAGE}"
        restrict_oom_score_adj = true  # root in a container may not lower it
        cni = {{bin_dir = "{CNI_PLUGINS}", conf_dir = "{folder / "cni"}"}}
    """)
    process = sandbox.start("containerd", "containerd", f"--config={folder / 'containerd.toml'}")
    probe = sandbox.command("ctr", "version")
    process.wait_until(lambda: subprocess.run(probe, capture_output=True).returncode == 0)
    return process


def start_kubelet(node, plane, cluster_dns):
    folder = node.folder
    (folder / "resolv.conf").write_text(f"nameserver {GATEWAY}\n")
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "clusterDNS": [cluster_dns],
        "clusterDomain": "cluster.local",
        "resolvConf": str(folder / "resolv.conf"),
        # Only the tests' own hosts can reach this kubelet.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "syncFrequency": "10s",  # how soon a ConfigMap reaches its pods
        # Make do with the machine as it is.
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": False,
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
        "volumePluginDir": str(folder / "volume-plugins"),
        # An image that is collected cannot be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    }
    (folder / "kubelet.json").write_text(json.dumps(config))
    flags = [f"--config={folder / 'kubelet.json'}", f"--node-ip={node.ip},{node.ipv6}"]
    return _start_client(node.sandbox, plane, "kubelet", flags)


def start_kube_proxy(sandbox, plane):
    flags = [
        "--proxy-mode=nftables",
        f"--cluster-cidr={POD_RANGES}",
        "--oom-score-adj=0",
        # Zero leaves these alone: some are the whole machine's.
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    ]
    return _start_client(sandbox, plane, "kube-proxy", flags)


def _start_client(sandbox, plane, name, flags):
    return sandbox.start(name, plane.bin / name, f"--kubeconfig={plane.kubeconfig}", *flags)
