"""`netsteward demo`: everything on this machine, until Ctrl-C."""

import contextlib
import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from netsteward.demo.binaries import SERVERS, Unavailable, control_plane
from netsteward.process.roles import RUN

if TYPE_CHECKING:
    from netsteward.demo.stack import Stack

_USUAL_DNS_PORT = 1053
_NEWEST = list(SERVERS)[-1]

_TOUR = """
netsteward is running. In another terminal:

  export KUBECONFIG={kubeconfig} PATH={path}:"$PATH"

  {dig} web.default.svc.cluster.local
  {dig} _postgres._tcp.db.default.svc.cluster.local SRV
  {dig} shop.apps.example.com
  {dig} www.example.com
  netsteward explain dns www.example.com
  kubectl get clusterdnspolicies,clusterfirewalls,nodefirewalls,networkegresses
  kubectl -n kube-system patch configmap kube-dns -p '{{"data":{{"hosts":"198.51.100.7 printer"}}}}'
  {dig} printer
  netsteward explain dns db --namespace default
  netsteward explain connection default/shop web:443
  netsteward status

No kubelet runs here, so no rule is enforced and the NodeLocalDNS keeps waiting for its pods.
Metrics: http://127.0.0.1:{http_port}/metrics
Log:     {log}
Ctrl-C stops everything and deletes the cluster."""


@click.command("demo", epilog="Example: netsteward demo -- --dns-upstreams /etc/resolv.conf")
@click.option("--check", is_flag=True, help="Verify each controller, then exit 0 or 1.")
@click.option(
    "--kubernetes",
    type=click.Choice(list(SERVERS)),
    default=_NEWEST,
    help="The release of the control plane.",
)
@click.argument("run_flags", nargs=-1, type=click.UNPROCESSED, metavar="[-- FLAGS OF run]")
def command(check: bool, run_flags: tuple[str, ...], kubernetes: str) -> None:
    """Run a real control plane, the manager and samples on loopback.

    The first run fetches etcd and Kubernetes (150 MB) into ~/.cache/netsteward. Your kubeconfig is
    never read or changed, and names outside the cluster are forwarded only if you ask for it.
    """
    from netsteward.demo import stack
    from netsteward.demo.control_plane import KubectlFailed
    from netsteward.demo.process import StartFailed, free_port, is_free

    enabled = RUN.parse(run_flags).controllers
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    dns_port = _USUAL_DNS_PORT if not check and is_free(_USUAL_DNS_PORT) else free_port()
    click.echo("Starting etcd, kube-apiserver, kube-controller-manager and netsteward...", err=True)
    try:
        with stack.running(dns_port, run_flags, control_plane(SERVERS[kubernetes])) as demo:
            if check:
                _verify(demo, enabled)
            else:
                _show(demo)
    except (Unavailable, StartFailed, KubectlFailed) as error:
        raise click.ClickException(str(error)) from error


def _verify(demo: "Stack", enabled: tuple[str, ...]) -> None:
    from netsteward.demo.checks import CHECKS, FAILURES

    if "dns" not in enabled:  # only an answer shows that the ConfigMap took effect
        enabled = tuple(name for name in enabled if name != "dnsconfig")
    failed = False
    for check in (check for check in CHECKS if check.__name__ in enabled):
        try:
            click.echo(f"ok      {check.__name__}: {check(demo)}")
        except FAILURES as error:
            click.echo(f"FAILED  {check.__name__}: {error}")
            failed = True
    if failed:
        raise click.ClickException(f"a check failed. The log:\n{demo.manager.log.read_text()}")


def _show(demo: "Stack") -> None:
    tour = _TOUR.format(
        kubeconfig=shlex.quote(str(demo.plane.kubeconfig)),
        path=shlex.quote(f"{demo.plane.bin}:{Path(sys.executable).parent}"),
        dig=f"dig @127.0.0.1 -p {demo.dns_port} +short",
        http_port=demo.http_port,
        log=demo.manager.log,
    )
    with contextlib.suppress(KeyboardInterrupt):
        click.echo(tour)
        demo.manager.child.wait()
        raise click.ClickException(f"the manager exited. Its log:\n{demo.manager.log.read_text()}")
