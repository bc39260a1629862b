"""How a change of a ClusterFirewall is staged, and how far it has come."""

import math
from datetime import timedelta
from typing import Annotated

import durationpy

from api.meta import Model
from api.schema import Field

Step = Annotated[int | str, Field(minimum=1, pattern="^([1-9][0-9]?|100)%$")]


class Rollout(Model):
    """Takes a change to a few nodes first, and takes it back if one of them fails."""

    steps: Annotated[
        tuple[Step, ...],
        Field(
            'How many nodes each step has reached, such as 1 or "10%". The rest follow.',
            minItems=1,
            maxItems=16,
        ),
    ]
    pause: Annotated[
        str,
        Field(
            "How long the nodes of a step must enforce the change and stay Ready.",
            maxLength=24,
            pattern=r"^(0|([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h))+)$",
        ),
    ] = "1m"

    @property
    def pause_length(self) -> timedelta:
        length: timedelta = durationpy.from_str(self.pause)
        return length

    def sizes(self, nodes: int) -> list[int]:
        """The nodes reached after each step, with the step that takes the rest."""
        counts = (
            step if isinstance(step, int) else math.ceil(nodes * int(step[:-1]) / 100)
            for step in self.steps
        )
        return [*(min(count, nodes) for count in counts), nodes]


class RolloutStatus(Model):
    """A change that is under way, or was halted."""

    revision: Annotated[str, Field("A digest of the rules that are being rolled out.")]
    step: Annotated[int, Field("The current step, from 1.")]
    nodes: Annotated[int, Field("How many nodes this step is to reach.")]
    healthy_since: Annotated[
        str | None, Field("When the pause of this step began.", format="date-time")
    ] = None
    halted: Annotated[str, Field("The node that halted the rollout, and the cause.")] = ""
    progress: Annotated[str, Field("The progress in a few words, for kubectl get.")] = ""
