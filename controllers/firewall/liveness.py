"""Whether a node is known to enforce a NodeFirewall. No I/O.

Agents send no heartbeat. A report names the agent's pod and the kernel's boot id, and it counts
only while the Node and that Pod, which the kubelet keeps current, agree with it.
"""

from dataclasses import dataclass

from api.firewall import NodeFirewall, Reporter
from api.kind import NODE, POD
from api.node import NodeState, PodState
from api.status import READY
from manager.kube.store import Store
from manager.kube.watch import Watch

NODE_STATES = Watch(NODE, NodeState)
AGENT_PODS = Watch(
    POD, PodState, labels="app.kubernetes.io/name=netsteward,app.kubernetes.io/component=agent"
)
LAGGING = "NodesLagging"
FAILING = "NodesFailing"


@dataclass(frozen=True)
class Doubt:
    """Why a node may not be enforcing. The message reads well after `on NODE: `."""

    reason: str
    message: str


NOT_REPORTED = Doubt(LAGGING, "no agent has reported that the current rules are in the kernel")
NODE_DOWN = Doubt("NodeNotReady", "the node is not Ready")


def why_not_enforced(
    child: NodeFirewall, digest: str, node: NodeState, pods: Store[PodState]
) -> Doubt | None:
    """None if the rules of `child`, which have this digest, are known to be in the kernel now."""
    reported = doubt_of_report(child, digest)
    if reported and reported.reason == FAILING:  # it is often why the pod is not ready
        return reported
    return doubt_of_agent(child, node, pods) or reported


def doubt_of_report(child: NodeFirewall, digest: str) -> Doubt | None:
    """Takes the agent's last word at face value."""
    ready = child.status.condition(READY)
    if ready is None or ready.observed_generation != child.metadata.generation:
        return NOT_REPORTED
    if ready.status != "True":
        return Doubt(FAILING, ready.message)
    # Generations repeat after a restore of etcd. An older agent or CRD has no digest.
    return None if child.status.rules_digest in ("", digest) else NOT_REPORTED


def doubt_of_agent(
    child: NodeFirewall | None, node: NodeState, pods: Store[PodState]
) -> Doubt | None:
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


def _since_reported(agent: Reporter, node: NodeState, pods: Store[PodState]) -> Doubt | None:
    boot_id = node.status.node_info.boot_id
    if agent.boot_id and boot_id and agent.boot_id != boot_id:
        return Doubt("NodeRebooted", "the node has rebooted since its agent reported")
    if agent.pod is None:
        return None
    pod = pods.get((agent.pod.namespace, agent.pod.name))
    if pod is None or agent.pod.uid not in ("", pod.metadata.uid):
        name = f"{agent.pod.namespace}/{agent.pod.name}"
        return Doubt("AgentGone", f"the agent's pod {name} is gone, or lacks the agent's labels")
    return None if pod.is_ready else _not_ready(pod)


def _not_ready(pod: PodState) -> Doubt:
    name = f"{pod.metadata.namespace}/{pod.metadata.name}"
    return Doubt("AgentNotReady", f"the agent's pod {name} is not ready")
