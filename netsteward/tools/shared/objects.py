"""The Kubernetes types that the tools read, each with the fields that any tool needs."""

import itertools

import msgspec

from api.kind import Kind
from api.meta import Identity, Json, Model
from netsteward.roles import run

DEPLOYMENT = Kind("apps", "v1", "Deployment", "deployments")


class _Variable(Model):
    name: str
    value: str = ""
    value_from: dict[str, Json] = msgspec.field(default_factory=dict)


class _Container(Model):
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: tuple[_Variable, ...] = ()
    image: str = ""

    def run_flags(self) -> list[str]:
        """Those that `run` reads from its environment."""
        prefix = f"{run.ENV_PREFIX}_"
        return [
            f"--{each.name.removeprefix(prefix).lower().replace('_', '-')}={each.value}"
            for each in self.env
            if each.name.startswith(prefix) and each.value
        ]

    def expanded(self, word: str, namespace: str) -> str:
        for variable in self.env:
            field = variable.value_from.get("fieldRef", {}).get("fieldPath")
            value = namespace if field == "metadata.namespace" else variable.value
            if value:
                word = word.replace(f"$({variable.name})", value)
        return word


class PodSpec(Model):
    containers: tuple[_Container, ...]
    node_name: str = ""

    def arguments(self, role: str, namespace: str) -> list[str] | None:
        """What follows `netsteward ROLE`, if a container runs that."""
        for container in self.containers:
            words = [*container.command, *container.args]
            if role in words:
                defaults = container.run_flags() if role == "run" else []
                rest = [*defaults, *words[words.index(role) + 1 :]]
                return [container.expanded(word, namespace) for word in rest]
        return None

    def values_of(self, flag: str) -> list[str]:
        """Of a Go program's flag, which has one dash or two, and `=` or a blank after it."""
        words = [part for it in self.containers for word in it.args for part in word.split("=", 1)]
        return [value for name, value in itertools.pairwise(words) if name.lstrip("-") == flag]


class _Template(Model):
    spec: PodSpec


class _Selector(Model):
    match_labels: dict[str, str] = msgspec.field(default_factory=dict)


class _WorkloadSpec(Model):
    selector: _Selector
    template: _Template
    replicas: int = 1


class Workload(Model):
    """A Deployment or a DaemonSet."""

    metadata: Identity
    spec: _WorkloadSpec

    def arguments(self, role: str) -> list[str] | None:
        """What follows `netsteward ROLE`, if a container runs that."""
        return self.spec.template.spec.arguments(role, self.metadata.namespace)


class _LeaseSpec(Model):
    holder_identity: str = ""
    renew_time: str | None = None
    lease_duration_seconds: int = 0


class Lease(Model):
    metadata: Identity
    spec: _LeaseSpec = msgspec.field(default_factory=_LeaseSpec)
