"""What was decided about each policy: which version is in force, and why another is not."""

from collections.abc import Mapping
from dataclasses import dataclass

from api.dnspolicy.limits import Usage
from api.dnspolicy.spec import LastGood
from api.dnspolicy.stored import PackedSpec, StoredPolicy
from api.meta import Key, ObjectMeta
from controllers.dns.policy.guard import SampledRule


@dataclass(frozen=True)
class Fault:
    reason: str
    message: str
    """As `path: cause`."""


@dataclass(frozen=True)
class Summary:
    """All that is needed to judge a valid spec again, without its compiled rules."""

    priority: int
    is_audit: bool
    names_namespaces: bool
    depends_on_client: bool
    usage: Usage
    sampled: tuple[SampledRule, ...]
    kinds: frozenset[str]
    """Those that its rules discover."""


@dataclass(frozen=True)
class Version:
    """A valid spec of a policy."""

    name: str
    """With its namespace, if it has one."""
    generation: int
    packed: PackedSpec
    summary: Summary

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.packed.digest


@dataclass(frozen=True)
class Reach:
    """What the version of a DNSPolicy that is in force does."""

    token: str
    """Names all that is in force for its namespace."""
    clients: str
    """For whom, in words."""
    needs_pods: bool
    obstacle: str | None
    """Why a rule cannot apply, as `path: cause`."""
    domains_fault: str | None


@dataclass(frozen=True)
class Verdict:
    """Whether one spec of a policy is held back, and which version is in force."""

    policy: ObjectMeta
    digest: str
    fault: Fault | None
    in_force: Version | None
    saved: LastGood | None = None
    """What status held, if that is the version in force."""
    excepted: tuple[str, ...] = ()
    """Labels of the rules in force that are kept off the cluster's domains."""
    if_enforced: Fault | None = None
    """Why a policy that audits would be held back if it enforced."""
    reach: Reach | None = None

    @property
    def problem(self) -> str | None:
        """Why the policy is Stalled, as `path: cause`."""
        return self.fault.message if self.fault else self.reach.obstacle if self.reach else None

    def is_about(self, policy: StoredPolicy) -> bool:
        meta = policy.metadata
        is_same = (self.policy.uid, self.policy.generation) == (meta.uid, meta.generation)
        return is_same and self.digest == policy.packed.digest


Verdicts = Mapping[str, Verdict]
"""By the policy's uid, so that one which is made anew inherits nothing."""
Results = Mapping[Key, Verdict]
"""The same by name, as a replica hands them to its own plan of their status."""
