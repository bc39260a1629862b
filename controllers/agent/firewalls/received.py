"""NodeFirewalls as the agent takes them in. No I/O.

A cache leaves out an object that it cannot decode, and that would read as a deletion. So the spec
stays undecoded in the cache, and a spec that is not fully understood becomes a refusal.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from api.firewall.node import NodeFirewall, NodeFirewallSpec, NodeFirewallStatus
from api.meta import Model, Object
from api.status import REQUESTED_AT
from controllers.agent.firewalls.rules import firewall_name


class _Place(Model):
    node_name: str = ""
    priority: int = 100


class RawNodeFirewall(Object):
    raw_spec: msgspec.Raw = msgspec.field(default=msgspec.Raw(b"null"), name="spec")
    raw_status: msgspec.Raw = msgspec.field(default=msgspec.Raw(b"{}"), name="status")

    def __post_init__(self) -> None:
        # Or they would keep the whole page of a list in memory.
        self.raw_spec, self.raw_status = self.raw_spec.copy(), self.raw_status.copy()

    @property
    def status(self) -> NodeFirewallStatus:
        try:
            return msgspec.json.decode(self.raw_status, type=NodeFirewallStatus)
        except msgspec.ValidationError:
            return NodeFirewallStatus()

    @property
    def edition(self) -> tuple[object, ...]:
        """All that a report follows from: also the spec, as generations repeat after a restore."""
        meta = self.metadata
        requested = meta.annotations.get(REQUESTED_AT)
        return meta.uid, meta.generation, meta.controller, requested, self.raw_spec

    @property
    def place(self) -> tuple[int, str]:
        """The priority and the ClusterFirewall's name, even if the rest cannot be read."""
        try:
            spec = msgspec.json.decode(self.raw_spec, type=_Place)
        except msgspec.ValidationError:
            spec = _Place()
        stripped = NodeFirewall(self.metadata, NodeFirewallSpec(spec.node_name))
        return spec.priority, firewall_name(stripped)

    def decoded(self) -> NodeFirewall:
        """Decodes it, or raises `ValueError`: without an unknown field, a rule might match more."""
        try:
            spec = msgspec.json.decode(self.raw_spec, type=NodeFirewallSpec)
        except msgspec.ValidationError as error:
            raise ValueError(str(error).replace("`$", "`spec")) from None
        for path in _unknown_fields(msgspec.json.decode(self.raw_spec), spec, "spec"):
            raise ValueError(f"unknown field `{path}`")
        return NodeFirewall(self.metadata, spec)


def _unknown_fields(plain: Any, known: object, path: str) -> Iterator[str]:
    if isinstance(known, msgspec.Struct):
        names = dict(zip(known.__struct_encode_fields__, known.__struct_fields__, strict=True))
        for name, value in plain.items():
            if name in names:
                yield from _unknown_fields(value, getattr(known, names[name]), f"{path}.{name}")
            else:
                yield f"{path}.{name}"
    elif isinstance(known, tuple) and known and isinstance(known[0], msgspec.Struct):
        for position, (value, each) in enumerate(zip(plain, known, strict=False)):
            yield from _unknown_fields(value, each, f"{path}[{position}]")
