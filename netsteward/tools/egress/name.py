"""The link that DNS makes: whether the target's own name leads to the egress."""

from contextlib import suppress

from api.egress.spec import NETWORK_EGRESS, NetworkEgress
from api.status import READY
from controllers.dns.watches import POLICIES
from dataplane.dns.message.names import from_text
from dataplane.dns.policy.rule import Discover
from dataplane.dns.request import Asker
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from netsteward.tools.dns.snapshot import DnsSnapshot, read_snapshot
from netsteward.tools.egress.links import Link
from netsteward.tools.shared.cluster import read_if_allowed
from netsteward.tools.shared.settings import ManagerSearchSettings

_ANY_POD = bytes(4)


async def name_link(
    client: Client, flags: ManagerSearchSettings, egress: NetworkEgress
) -> Link | None:
    """Judges the name, if a rule discovers it and the user may read the cluster's DNS."""
    target = egress.spec.target.fqdn
    policies = await read_if_allowed(client, POLICIES)
    rules = (rule for policy in policies for rule in policy.spec.rules)
    if target and any(it.discover and NETWORK_EGRESS.name in it.discover.kinds for it in rules):
        with suppress(Forbidden):
            return _judge(await read_snapshot(client, flags), egress, target.hostname)
    return None


def _judge(snapshot: DnsSnapshot, egress: NetworkEgress, host: str) -> Link | None:
    explainer, (namespace, name) = snapshot.explainer, egress.metadata.key
    rules = (it for it in explainer.pipeline.policy.rules_of(from_text(host)) if not it.would)
    if not any(isinstance(it.action, Discover) and it.action.by_namespace for it in rules):
        return None
    if snapshot.left_out:
        return Link("name", "unknown", snapshot.left_out)
    explainer.pipeline.askers.know_pods(lambda _: Asker(namespace))
    found = explainer.explain(host, "A", _ANY_POD)
    holder = next((it for kind, _, it in found.objects if kind == NETWORK_EGRESS.name), None)
    if holder is None:
        advice = f"see `netsteward explain dns {host} --pod {namespace}/POD`"
        return Link("name", "broken", f"{host} does not lead here ({found.reason}): {advice}")
    if holder != name:
        advice = "put all of the target's ports into one egress"
        return Link("name", "broken", f"{host} leads to the older egress {holder}: {advice}")
    rule = found.rules[0]
    key = "", rule.partition("/")[0]
    (policy,) = (it for it in snapshot.policies if it.metadata.key == key)
    ready = policy.status.condition(READY)
    if ready is None or ready.status != "True":
        why = ready.message if ready else "no replica has confirmed it"
        return Link("name", "unknown", f"the policy of the rule {rule} is not Ready: {why}")
    return Link("name", "ok", f"pods of {namespace} reach it as {host}, by the rule {rule}")
