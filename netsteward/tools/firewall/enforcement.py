"""Whether nodes are known to enforce their NodeFirewalls now, by the manager's own test."""

from collections.abc import Sequence
from dataclasses import replace

from api.firewall.node import NodeFirewall
from controllers.firewall.liveness import NotEnforcedReason, why_not_enforced, why_not_reported
from controllers.firewall.watches import AGENT_PODS, NODE_STATES
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.listing import snapshot

UNSEEN = NotEnforcedReason(
    "NotVerified", "you may not list nodes and pods, so its agent may be gone"
)
_NO_NODE = NotEnforcedReason("NodeGone", "the node no longer exists")


async def doubts(
    client: Client, children: Sequence[NodeFirewall], node: str = ""
) -> dict[str, NotEnforcedReason]:
    """Says, by NodeFirewall, why it may not be enforced. With `node`, only that one is read."""
    if not children:
        return {}
    try:
        nodes = await snapshot(client, replace(NODE_STATES, name=node))
        pods = await snapshot(client, replace(AGENT_PODS, fields=node and f"spec.nodeName={node}"))
    except Forbidden:
        return {
            each.metadata.name: why_not_reported(each, each.spec.digest()) or UNSEEN
            for each in children
        }
    found = {}
    for child in children:
        state = nodes.get(("", child.spec.node_name))
        doubt = why_not_enforced(child, child.spec.digest(), state, pods) if state else _NO_NODE
        if doubt:
            found[child.metadata.name] = doubt
    return found
