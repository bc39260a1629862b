"""AddressSet: a named list of ranges for firewall rules, which can follow the cluster's nodes."""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from api.crd import Column, CustomResource
from api.firewall.faults import entry_checks, network
from api.firewall.rule import AddressRange
from api.kind import Kind
from api.meta import Identity, Model, Object
from api.schema import Field
from api.selector import LabelSelector
from api.status import Status

ADDRESS_SET = Kind("netsteward.dev", "v1alpha1", "AddressSet", "addresssets", namespaced=False)
FINALIZER = "netsteward.dev/address-set"
MAX_LITERALS = 10_000
MAX_MEMBERS = 30_000
"""Two addresses and a pod range, in both families, for each of 5,000 nodes."""


class NodeAddresses(Model):
    """The addresses of nodes, in both families. They follow as nodes join and leave."""

    selector: LabelSelector = msgspec.field(default_factory=LabelSelector)
    types: Annotated[
        tuple[Literal["InternalIP", "ExternalIP", "PodCIDR", "PodIP"], ...],
        Field(
            "Which of a node's addresses. PodIP is those of its pods.",
            minItems=1,
            maxItems=4,
            default=["InternalIP"],
        ),
    ] = ("InternalIP",)


class AddressSetSpec(Model):
    """The set holds the addresses and the nodes together. An empty set matches nothing."""

    addresses: Annotated[
        tuple[AddressRange, ...],
        Field("Ranges. A bare address is one host.", maxItems=MAX_LITERALS),
    ] = ()
    nodes: NodeAddresses | None = None
    allow_empty: Annotated[
        bool | None,
        Field("Carry out an edit that leaves the set with no node, though a firewall uses it."),
    ] = None


class AddressSetStatus(Status):
    """What the controller last observed."""

    addresses: Annotated[
        tuple[str, ...] | None,
        Field("The last good members, which agents load. Absent until the set is first resolved."),
    ] = None
    size: Annotated[int | None, Field("How many members there are.")] = None


class AddressSet(Object):
    """Addresses that rules name in sourceSets and destinationSets."""

    spec: AddressSetSpec
    status: AddressSetStatus = msgspec.field(default_factory=AddressSetStatus)


class _MembersStatus(Model):
    addresses: tuple[str, ...] | None = None


class Members(Model):
    """All that an agent reads of an AddressSet."""

    metadata: Identity
    status: _MembersStatus = msgspec.field(default_factory=_MembersStatus)


def set_checks(resource: AddressSet) -> Iterator[str | None]:
    """A fault or None for each entry, so that a caller can pause between them."""
    return entry_checks(resource.spec.addresses, network, "spec.addresses")


ADDRESS_SET_CRD = CustomResource(
    ADDRESS_SET, AddressSet, columns=(Column("Size", ".status.size", "integer"),)
)
