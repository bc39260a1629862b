"""Whether a node is known to enforce a NodeFirewall. No I/O.

Agents send no heartbeat. A report names the agent's pod and the kernel's boot id, and it counts
only while the Node and that Pod, which the kubelet keeps current, agree with it.
"""

from dataclasses import dataclass

from api.firewall.node import NodeFirewall, Reporter
from api.node import NodeState, PodState
from api.status import READY
from manager.kube.store import Store

LAGGING = "NodesLagging"
FAILING = "NodesFailing"


@dataclass(frozen=True)
class NotEnforcedReason:
    """Why a node may not be enforcing. The message reads well after `on NODE: `."""

    reason: str
    message: str


NOT_REPORTED = NotEnforcedReason(
    LAGGING, "no agent has reported that the current rules are in the kernel"
)
NODE_DOWN = NotEnforcedReason("NodeNotReady", "the node is not Ready")


def why_not_enforced(
    child: NodeFirewall, digest: str, node: NodeState, pods: Store[PodState]
) -> NotEnforcedReason | None:
    """Why the rules of `child`, which have this digest, are not known to be in the kernel now."""
    reported = why_not_reported(child, digest)
    if reported and reported.reason == FAILING:  # it is often why the pod is not ready
        return reported
    return why_agent_is_unwell(child, node, pods) or reported


def why_not_reported(child: NodeFirewall, digest: str) -> NotEnforcedReason | None:
    """Why the agent's last report does not say that these rules are in the kernel."""
    ready = child.status.condition(READY)
    if ready is None or ready.observed_generation != child.metadata.generation:
        return NOT_REPORTED
    if ready.status != "True":
        return NotEnforcedReason(FAILING, ready.message)
    # Generations repeat after a restore of etcd. An older agent or CRD has no digest.
    return None if child.status.rules_digest in ("", digest) else NOT_REPORTED


def why_agent_is_unwell(
    child: NodeFirewall | None, node: NodeState, pods: Store[PodState]
) -> NotEnforcedReason | None:
    """What is known to have happened to the node or its agent, whatever was reported."""
    if node.is_down:
        return NODE_DOWN
    agent = child and child.status.agent
    if agent:
        return _since_reported(agent, node, pods)
    # Until a report names the pod, any agent's pod on the node speaks for it.
    here = pods.by(pod_node, node.metadata.name)
    if here and not any(pod.is_ready for pod in here):
        return _not_ready(min(here, key=lambda pod: pod.metadata.key))
    return None


def pod_node(pod: PodState) -> tuple[str]:
    """An index of pods by their node."""
    return (pod.spec.node_name,)


def _since_reported(
    agent: Reporter, node: NodeState, pods: Store[PodState]
) -> NotEnforcedReason | None:
    boot_id = node.status.node_info.boot_id
    if agent.boot_id and boot_id and agent.boot_id != boot_id:
        return NotEnforcedReason("NodeRebooted", "the node has rebooted since its agent reported")
    if agent.pod is None:
        return None
    pod = pods.get((agent.pod.namespace, agent.pod.name))
    if pod is None or agent.pod.uid not in ("", pod.metadata.uid):
        name = f"{agent.pod.namespace}/{agent.pod.name}"
        return NotEnforcedReason(
            "AgentGone", f"the agent's pod {name} is gone, or lacks the agent's labels"
        )
    return None if pod.is_ready else _not_ready(pod)


def _not_ready(pod: PodState) -> NotEnforcedReason:
    name = f"{pod.metadata.namespace}/{pod.metadata.name}"
    return NotEnforcedReason("AgentNotReady", f"the agent's pod {name} is not ready")
