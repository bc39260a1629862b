"""Whether CoreDNS's settings were carried over, before the pods get a share of its queries."""

from collections.abc import AsyncIterator

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from api.meta import Object
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.install.bundle import Install
from netsteward.process.roles import RUN
from netsteward.tools.dns.corefile.translate import translate
from netsteward.tools.dns.takeover.backends import read_corefile
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.installed import dns_config

_DECISIVE = {"--cluster-domain", "--dns-upstreams"}
_POLICIES = Watch(CLUSTER_DNS_POLICY, Object, metadata_only=True)


async def missing_settings(client: Client, install: Install) -> AsyncIterator[str]:
    """What the Corefile sets and the install does not set at all. A different choice passes."""
    if (sources := await read_corefile(client)) is None:
        return
    found = translate(sources)
    given = {each.partition("=")[0] for each in install.run_arguments}
    for flag in sorted(found.flags.keys() & _DECISIVE - given):
        if RUN.parse([argument := f"{flag}={found.flags[flag]}"]) != RUN.parse([]):
            yield argument
    if found.stub_domains or found.rules:
        policies = await read_all(client, _POLICIES)
        if not policies and not (await dns_config(client, install.flags)).data:
            yield "its stub domains and rules"
