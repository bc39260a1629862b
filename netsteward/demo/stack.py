"""The demo's cluster: a control plane, the samples and a manager."""

import contextlib
import http.client
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from netsteward.demo.control_plane import ControlPlane
from netsteward.demo.process import Process, answers, free_port, netsteward
from netsteward.install.bundle import Install


@dataclass(frozen=True)
class Stack:
    plane: ControlPlane
    manager: Process
    dns_port: int
    http_port: int


@contextlib.contextmanager
def running(
    dns_port: int, manager_flags: Sequence[str], packages: Sequence[str]
) -> Iterator[Stack]:
    with (
        tempfile.TemporaryDirectory(prefix="netsteward-demo-") as folder,
        ControlPlane(Path(folder), packages=packages) as plane,
    ):
        _populate(plane)
        http_port = free_port()
        command = netsteward(
            "run",
            f"--kubeconfig={plane.kubeconfig}",
            f"--dns-bind-address=127.0.0.1:{dns_port}",
            f"--metrics-bind-address=127.0.0.1:{http_port}",
            f"--health-probe-bind-address=127.0.0.1:{http_port}",
            "--dns-upstreams=none",
            "--dns-lameduck=0",
            *manager_flags,
        )
        manager = Process(command, plane.folder / "manager.log")
        try:
            probes = http.client.HTTPConnection("127.0.0.1", http_port, timeout=5)
            manager.wait_until(lambda: answers(probes, "/readyz"))
            yield Stack(plane, manager, dns_port, http_port)
        finally:
            manager.stop(grace=5)


def _populate(plane: ControlPlane) -> None:
    crds = {"apiVersion": "v1", "kind": "List", "items": Install().crds()}
    plane.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(crds))
    plane.kubectl("wait", "--for=condition=Established", "--all", "crd")
    samples = resources.files(__package__).joinpath("samples.yaml").read_text()
    plane.kubectl("apply", "--server-side", "-f-", stdin=samples)
    # What a kubelet and an ingress controller would write.
    started = {"status": {"phase": "Running", "podIPs": [{"ip": "10.244.0.5"}]}}
    plane.kubectl("patch", "pod/shop", "--subresource=status", "-p", json.dumps(started))
    balanced = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.80"}]}}}
    plane.kubectl("patch", "ingress/www", "--subresource=status", "-p", json.dumps(balanced))
