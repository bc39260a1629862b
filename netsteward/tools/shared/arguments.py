"""Reads the command line of a pod's `netsteward` container from the pod's spec. No I/O."""

from netsteward.process.roles import ENV_PREFIX
from netsteward.tools.shared.objects import Container, Pod, Workload


def container_of(owner: Pod | Workload, role: str) -> Container | None:
    """Finds the container that runs `netsteward ROLE`."""
    containers = owner.spec.containers if isinstance(owner, Pod) else owner.containers
    return next((each for each in containers if role in (*each.command, *each.args)), None)


def arguments_of(owner: Pod | Workload, role: str) -> list[str] | None:
    """Returns what follows `netsteward ROLE`, or None if no container runs that."""
    if (container := container_of(owner, role)) is None:
        return None
    words = [*container.command, *container.args]
    defaults = _flags_in_environment(container) if role == "run" else []
    rest = [*defaults, *words[words.index(role) + 1 :]]
    return [_expanded(word, container, owner.metadata.namespace) for word in rest]


def _flags_in_environment(container: Container) -> list[str]:
    prefix = f"{ENV_PREFIX}_"
    return [
        f"--{each.name.removeprefix(prefix).lower().replace('_', '-')}={each.value}"
        for each in container.env
        if each.name.startswith(prefix) and each.value
    ]


def _expanded(word: str, container: Container, namespace: str) -> str:
    """Replaces each `$(VARIABLE)` whose value is known outside the pod."""
    for variable in container.env:
        field = (variable.value_from or {}).get("fieldRef", {}).get("fieldPath")
        if value := namespace if field == "metadata.namespace" else variable.value:
            word = word.replace(f"$({variable.name})", value)
    return word
