"""What pods must look like to serve the kube-dns Service, which is never edited. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from api.meta import Json

NAMESPACE, NAME = KEY = "kube-system", "kube-dns"

_DNS_PORT, _METRICS_PORT = 53, 9153

Target = int | str
"""A Service's targetPort: a number, or the name of a container's port."""


@dataclass(frozen=True)
class KubeDns:
    """The Service's selector and target ports. The defaults are those of kubeadm, EKS and k3s."""

    selector: Mapping[str, str] = field(default_factory=lambda: {"k8s-app": NAME})
    udp: Target = _DNS_PORT
    tcp: Target = _DNS_PORT
    metrics: Target = _METRICS_PORT

    @classmethod
    def of(cls, spec: Json) -> Self:
        """Reads the Service's spec. Raises ValueError if no pod of ours could serve it."""
        if not spec.get("selector"):
            raise ValueError("it has no selector, so no pod can join it")
        targets = {(port["port"], port["protocol"]): port["targetPort"] for port in spec["ports"]}
        if (udp := targets.pop((_DNS_PORT, "UDP"), None)) is None:
            raise ValueError("it has no UDP port 53")
        tcp = targets.pop((_DNS_PORT, "TCP"), udp if isinstance(udp, int) else "dns-tcp")
        if isinstance(udp, int) and isinstance(tcp, int) and udp != tcp:
            raise ValueError(f"it sends UDP to {udp} and TCP to {tcp}, but a replica has one port")
        if isinstance(udp, str) and udp == tcp:
            raise ValueError(f"it sends UDP and TCP to {udp!r}, but a name is that of one port")
        named = (port["targetPort"] for port in spec["ports"] if port.get("name") == "metrics")
        metrics = next(named, targets.get((_METRICS_PORT, "TCP"), _METRICS_PORT))
        return cls(spec["selector"], udp, tcp, metrics)

    @property
    def fixed_dns_port(self) -> int | None:
        """The port to listen on, or None if the Service names its targets and any will do."""
        return next((each for each in (self.udp, self.tcp) if isinstance(each, int)), None)

    @property
    def listeners(self) -> dict[str, str]:
        """Values for the flags of `run`."""
        metrics = self.metrics if isinstance(self.metrics, int) else _METRICS_PORT
        return {
            "dns-bind-address": f":{self.fixed_dns_port or _DNS_PORT}",
            "metrics-bind-address": f":{metrics}",
        }

    @property
    def port_names(self) -> dict[str, str]:
        """The names that the Service uses for container ports, by our usual names for them."""
        targets = {"dns": self.udp, "dns-tcp": self.tcp, "metrics": self.metrics}
        return {usual: name for usual, name in targets.items() if isinstance(name, str)}
