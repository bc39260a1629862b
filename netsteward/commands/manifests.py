"""`netsteward manifests`: the install, as YAML."""

from typing import TYPE_CHECKING, Final

import click

from controllers.agent.settings import FailsafeSettings
from manager.flags import options_of
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.process.roles import AGENT, RUN
from netsteward.tools.manifests.settings import ManifestsSettings
from netsteward.tools.shared.command import tool, with_cluster

if TYPE_CHECKING:
    from netsteward.install.bundle import Install

_LISTENERS: Final = ("dns_bind_address", "metrics_bind_address", "health_probe_bind_address")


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


@tool(
    "manifests",
    ManifestsSettings,
    "netsteward manifests --image registry.example.com/netsteward:v1 \\\n"
    "           -- --cluster-domain=corp.example | kubectl apply -f -",
    _Command,
)
def command(flags: ManifestsSettings) -> None:
    """Print the objects that install netsteward.

    Flags after -- go to `netsteward run` in the pods. The roles, ports and probes follow them.
    """
    from netsteward.install import yaml_text
    from netsteward.install.bundle import DEFAULT_IMAGE, Install

    run_flags = flags.run_flags
    if flags.controllers != CONTROLLER_NAMES:
        run_flags = (f"--controllers={','.join(flags.controllers)}", *run_flags)
    chosen = flags.namespace, run_flags, flags.kube_dns, flags.agent, flags.agent_arg
    install = Install(flags.image or DEFAULT_IMAGE, *chosen, cluster_ip=flags.cluster_ip or "")
    if flags.from_cluster:
        from netsteward.tools.manifests.fit import fitted

        asked = install
        install = with_cluster(flags, lambda client: fitted(client, asked))
    _check(install)
    click.echo(yaml_text.dump(install.crds() if flags.crds else install.objects()), nl=False)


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
