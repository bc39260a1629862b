"""`netsteward manifests`: the install, as YAML."""

import ipaddress
import re
from typing import TYPE_CHECKING, Final, Unpack

import click

from controllers.agent.settings import FailsafeSettings
from manager.flag_types import NAMESPACE, Parsed
from manager.flags import options_of
from netsteward.install import DEFAULT_NAMESPACE
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.process.roles import AGENT, RUN
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import ConnectionFlags

if TYPE_CHECKING:
    from netsteward.install.bundle import Install

_LISTENERS: Final = ("dns_bind_address", "metrics_bind_address", "health_probe_bind_address")


def _image(text: str) -> str:
    if not re.fullmatch(r"[\w\[][\w\[\]./:@+-]{0,511}", text, re.ASCII) or "//" in text:
        raise ValueError(f"{text!r} is not an image such as registry.example.com/netsteward:v1")
    return text


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if any(error.option_name in option.opts for option in RUN.parser.params):
                problem = f"{error.option_name} is a flag of `run`: write it after --"
                raise click.UsageError(problem, ctx) from None
            if any(error.option_name in option.opts for option in options_of(FailsafeSettings)):
                problem = f"write --agent-arg={error.option_name}=VALUE: it is a flag of `agent`"
                raise click.UsageError(problem, ctx) from None
            raise


@click.command(
    "manifests",
    cls=_Command,
    params=[*options.of_run("controllers"), *options.CONNECTION],
    epilog="\b\nExample: netsteward manifests --image registry.example.com/netsteward:v1 \\\n"
    "           -- --cluster-domain=corp.example | kubectl apply -f -",
)
@click.option("--crds", is_flag=True, help="Print only the CustomResourceDefinitions.")
@click.option(
    "--image",
    type=Parsed("image", _image),
    show_default="netsteward:VERSION",
    help="The image that you built from the Dockerfile.",
)
@click.option(
    "--namespace",
    type=NAMESPACE,
    default=DEFAULT_NAMESPACE,
    help="A namespace for netsteward alone, or kube-system.",
)
@click.option("--agent", is_flag=True, help="Add the DaemonSet that enforces firewalls.")
@click.option(
    "--agent-arg",
    "agent_flags",
    multiple=True,
    metavar="FLAG",
    help="A flag for the agents, as --agent-arg=--failsafe-ports=22. Repeat it for more.",
)
@click.option(
    "--kube-dns",
    is_flag=True,
    help="Run the pods in kube-system, behind the cluster's kube-dns Service.",
)
@click.option(
    "--cluster-ip",
    type=Parsed("address", lambda text: str(ipaddress.ip_address(text))),
    help="A fixed address for the Service netsteward-dns, for kubelets that point at it.",
)
@click.option(
    "--from-cluster",
    is_flag=True,
    help="Read the cluster: leave others' CRDs and namespaces alone, fit --kube-dns to its "
    "Service, keep the agents' failsafes, and check its version.",
)
@click.argument("run_flags", nargs=-1, metavar="[-- RUN_FLAGS...]")
def command(
    controllers: tuple[str, ...],
    crds: bool,
    image: str | None,
    namespace: str,
    agent: bool,
    kube_dns: bool,
    run_flags: tuple[str, ...],
    agent_flags: tuple[str, ...] = (),
    cluster_ip: str | None = None,
    from_cluster: bool = False,
    **connection: Unpack[ConnectionFlags],
) -> None:
    """Print the objects that install netsteward.

    Flags after -- go to `netsteward run` in the pods. The roles, ports and probes follow them.
    """
    from netsteward.install import yaml_text
    from netsteward.install.bundle import DEFAULT_IMAGE, Install

    if controllers != CONTROLLER_NAMES:
        run_flags = (f"--controllers={','.join(controllers)}", *run_flags)
    chosen = image or DEFAULT_IMAGE, namespace, run_flags, kube_dns, agent, agent_flags
    install = Install(*chosen, cluster_ip=cluster_ip or "")
    if from_cluster:
        from netsteward.tools.manifests.fit import fitted
        from netsteward.tools.shared.cluster import with_cluster

        asked = install
        install = with_cluster(connection, lambda client: fitted(client, asked))
    elif connection.get("kubeconfig") or connection.get("context"):
        raise click.UsageError("--kubeconfig and --context need --from-cluster")
    _check(install)
    click.echo(yaml_text.dump(install.crds() if crds else install.objects()), nl=False)


def _check(install: "Install") -> None:
    """Refuses flags that `run` takes, but with which these pods could not work."""
    from netsteward.install.bundle import DEBUG_PORT, FIXED_AGENT_FLAGS

    flags = install.flags
    AGENT.parse(install.agent_arguments)
    service_port = install.service.fixed_dns_port
    listeners = {name: address for name in _LISTENERS if (address := getattr(flags, name))}
    problems = {
        "--agent needs firewall among --controllers": (
            install.with_agent and "firewall" not in flags.controllers
        ),
        "--agent-arg needs --agent": install.agent_arguments and not install.with_agent,
        "--kube-dns and --cluster-ip need dns among --controllers": (
            (install.kube_dns or install.cluster_ip) and "dns" not in flags.controllers
        ),
        f"--kube-dns needs --dns-bind-address=:{service_port}, where that Service sends queries": (
            install.kube_dns and service_port not in (None, flags.dns_bind_address[1])
        ),
        "--kubeconfig and --context do not apply: the pods use their ServiceAccount": (
            flags.kubeconfig or flags.context
        ),
        "--leader-elect must stay on, or both replicas would write": not flags.leader_elect,
        "--health-probe-bind-address must stay on, for the kubelet's probes": (
            not flags.health_probe_bind_address
        ),
        "--dns-bind-address needs a port that the metrics and probes do not use": (
            [port for _, port in listeners.values()].count(flags.dns_bind_address[1]) > 1
        ),
        f"port {DEBUG_PORT} serves the live views: choose another, or set --debug-bind-address": (
            any(port == DEBUG_PORT for _, port in listeners.values())
            and not any(each.startswith("--debug-bind-address") for each in install.run_arguments)
        ),
    }
    for name, (host, port) in listeners.items():
        problem = f"--{name.replace('_', '-')} cannot know a pod's address: write :{port}"
        problems[problem] = host not in ("", "0.0.0.0", "::")
    for flag, _, _ in (each.partition("=") for each in install.agent_arguments):
        problems[f"--agent-arg: the DaemonSet decides {flag}"] = flag[2:] in FIXED_AGENT_FLAGS
    for problem, found in problems.items():
        if found:
            raise click.UsageError(problem)
