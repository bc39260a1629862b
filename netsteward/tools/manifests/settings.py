"""The flags of `netsteward manifests`."""

import re
from ipaddress import ip_address

import click

from manager.flag_types import NAMESPACE, Parsed
from manager.flags import argument, flag, switch
from netsteward.install import DEFAULT_NAMESPACE
from netsteward.tools.shared.settings import ConnectionSettings


def _image(text: str) -> str:
    if not re.fullmatch(r"[\w\[][\w\[\]./:@+-]{0,511}", text, re.ASCII) or "//" in text:
        raise ValueError(f"{text!r} is not an image such as registry.example.com/netsteward:v1")
    return text


class ManifestsSettings(ConnectionSettings):
    crds: bool = switch("Print only the CustomResourceDefinitions.")
    image: str | None = flag(
        "The image that you built from the Dockerfile.",
        type=Parsed("image", _image),
        show_default="netsteward:VERSION",
    )
    namespace: str = flag(
        "A namespace for netsteward alone, or kube-system.", DEFAULT_NAMESPACE, NAMESPACE
    )
    agent: bool = switch("Add the DaemonSet that enforces firewalls.")
    agent_arg: tuple[str, ...] = flag(
        "A flag for the agents, as --agent-arg=--failsafe-ports=22. Repeat it for more.",
        multiple=True,
        metavar="FLAG",
    )
    kube_dns: bool = switch("Run the pods in kube-system, behind the cluster's kube-dns Service.")
    cluster_ip: str | None = flag(
        "A fixed address for the Service netsteward-dns, for kubelets that point at it.",
        type=Parsed("address", lambda text: str(ip_address(text))),
    )
    from_cluster: bool = switch(
        "Read the cluster: leave others' CRDs and namespaces alone, fit --kube-dns to its "
        "Service, keep the agents' failsafes, and check its version."
    )
    run_flags: tuple[str, ...] = argument(click.STRING, nargs=-1, metavar="[-- RUN_FLAGS...]")
    controllers: tuple[str, ...]

    of_roles = ("controllers",)

    def check(self) -> None:
        if (self.kubeconfig or self.context) and not self.from_cluster:
            raise ValueError("--kubeconfig and --context need --from-cluster")
