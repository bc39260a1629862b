"""A policy by which no upgrade silently drops a failsafe flag that was patched into the agents.

Every tool replaces `args` as a whole, and the default failsafes leave SSH open to everyone.
"""

from api.kind import DAEMON_SET
from api.meta import Json
from netsteward.install.admission.policy import enforced, named, requests

NAME = "netsteward-agent-failsafes"
DECLARED = "netsteward.dev/agent-arguments"
"""On the DaemonSet: the flags that the install added. Those may come and go."""


def objects(daemon_set: str) -> list[Json]:
    updates = requests("UPDATE", DAEMON_SET.group, [DAEMON_SET.plural], daemon_set)
    arguments = "spec.template.spec.containers[0].?args.orValue([])"
    variables = {
        "declared": f"oldObject.metadata.?annotations[?'{DECLARED}'].orValue('').split('\\n')",
        "flags": f"object.{arguments}.map(a, a.split('=')[0])",
        "dropped": (
            f"oldObject.{arguments}.filter(a, a.matches('^--(failsafe-|service-cidrs)')"
            " && !(a in variables.declared) && !(a.split('=')[0] in variables.flags))"
        ),
    }
    advice = "give it with --agent-arg or in agent.extraArgs; to widen it, give the wider value"
    validation = {
        "expression": "size(variables.dropped) == 0",
        "messageExpression": f"'this would drop ' + variables.dropped[0] + ': {advice}'",
    }
    return enforced(NAME, [updates], {"variables": named(variables), "validations": [validation]})
