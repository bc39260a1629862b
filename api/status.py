"""The status that every custom resource shares: the kstatus contract."""

from typing import Annotated, Literal, Self

from api.meta import Model
from api.schema import Field, keyed_by

READY = "Ready"
RECONCILING = "Reconciling"
STALLED = "Stalled"
REQUESTED_AT = "reconcile.fluxcd.io/requestedAt"
MAX_MESSAGE = 1024
MAX_INVENTORY = 1000
"""With the longest names, about 320 KiB: a fifth of what etcd accepts for one object."""

Truth = Literal["True", "False", "Unknown"]


class Condition(Model):
    """One aspect of the resource's state."""

    type: Annotated[str, Field("The aspect, such as Ready.", maxLength=316)]
    status: Annotated[Truth, Field("Whether it holds.")]
    reason: Annotated[str, Field("Why, as one CamelCase word.", maxLength=1024)]
    message: Annotated[str, Field("Why, and what to do about it.", maxLength=32768)]
    last_transition_time: Annotated[
        str | None, Field("When the status last changed.", format="date-time")
    ] = None
    observed_generation: Annotated[int | None, Field("The generation that was judged.")] = None


class Status(Model):
    """What the controller last observed."""

    observed_generation: Annotated[
        int, Field("The last generation that was carried out, or found invalid.")
    ] = -1
    conditions: Annotated[
        tuple[Condition, ...],
        Field("Ready; also Reconciling while work remains, or Stalled if the spec must change."),
        keyed_by("type"),
    ] = ()
    last_handled_reconcile_at: Annotated[
        str, Field(f"The last value of the annotation {REQUESTED_AT} that was acted on.")
    ] = ""

    def condition(self, type_: str) -> Condition | None:
        return next((found for found in self.conditions if found.type == type_), None)

    def summed_up(self) -> Self:
        """Fills in the fields that a kind derives from its conditions, if it has any."""
        return self


class InventoryEntry(Model):
    """One child, as Flux records it."""

    id: Annotated[str, Field("<namespace>_<name>_<group>_<kind>")]
    v: Annotated[str, Field("The API version.")]


class Inventory(Model):
    """The children that exist now."""

    entries: Annotated[
        tuple[InventoryEntry, ...], Field(f"The first {MAX_INVENTORY}, in order of id.")
    ]
    total: Annotated[int | None, Field("How many there are, listed or not.")] = None


class InventoryStatus(Status):
    """The runtime fills in the inventory of any status that derives from this one."""

    inventory: Inventory | None = None
