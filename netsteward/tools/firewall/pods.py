"""Selectors of pods: which pods one selects, and which one selects a pod's workload. No I/O."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from api.firewall.pods import PodSelector
from api.selector import LabelSelector
from netsteward.tools.shared.objects import Pod

_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_APP_NAMES = "app.kubernetes.io/name", "app", "k8s-app"
_APP_PARTS = "app.kubernetes.io/instance", "app.kubernetes.io/component", "component"
_OF_ONE_POD_OR_RUN = re.compile("(hash|uid|index|pod-name|job-name|generation|version|[a-z]Run)$")


class Selection(NamedTuple):
    """The pods that a selector can select, and the labels of their namespaces."""

    pods: list[Pod]
    namespaces: Mapping[str, Mapping[str, str]]

    def has(self, selector: PodSelector, pod: Pod) -> bool:
        meta = pod.metadata
        return selector.matches(meta.labels, self.namespaces.get(meta.namespace, {}))

    def members(self, selectors: Mapping[str, PodSelector]) -> dict[str, list[str]]:
        """Lists the addresses of each selector's pods, by the name of its set."""
        return {
            name: [str(it) for pod in self.pods if self.has(each, pod) for it in pod.addresses]
            for name, each in selectors.items()
        }


class PodGroup(NamedTuple):
    """The pods of one workload, told by the labels that its next pods will have too."""

    namespace: str
    labels: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, namespace: str, labels: Mapping[str, str]) -> Self:
        if labels.keys() & _APP_NAMES:
            keys = [key for key in (*_APP_NAMES, *_APP_PARTS) if key in labels]
        else:
            keys = sorted(key for key in labels if not _OF_ONE_POD_OR_RUN.search(key))
        return cls(namespace, tuple((key, labels[key]) for key in keys))

    @property
    def name(self) -> str:
        return self.labels[0][1] if self.labels else self.namespace

    def selector(self, within: PodSelector | None) -> PodSelector:
        """Selects the group's pods, but none that `within` does not."""
        within = within or PodSelector()
        return PodSelector(
            _narrowed(within.namespace_selector, {_NAMESPACE_NAME: self.namespace}),
            _narrowed(within.pod_selector, dict(self.labels)),
        )

    def cautions(self, others: Iterable[Self]) -> Iterator[str]:
        """Says if the selector takes more pods than the group's own."""
        if not self.labels:
            yield f"is for all pods of {self.namespace}, since some have no label that lasts"
        elif any(
            it.namespace == self.namespace and set(self.labels) < set(it.labels) for it in others
        ):
            yield "is also for another workload, which has the same labels and more"


def _narrowed(selector: LabelSelector, labels: dict[str, str]) -> LabelSelector:
    return LabelSelector(labels | selector.match_labels, selector.match_expressions)


def describe_pods(selector: PodSelector) -> str:
    """Puts a selector in words, as in `pods app=web in namespaces team=ci`."""
    pods, namespaces = _in_words(selector.pod_selector), _in_words(selector.namespace_selector)
    where = f"namespaces {namespaces}".replace(f"s {_NAMESPACE_NAME}=", " ")
    return (f"pods {pods}" if pods else "all pods") + (f" in {where}" if namespaces else "")


def _in_words(selector: LabelSelector) -> str:
    tests = (
        f"{it.key} {it.operator}" + (f" ({','.join(it.values)})" if it.values else "")
        for it in selector.match_expressions
    )
    return ",".join((*map("=".join, sorted(selector.match_labels.items())), *tests))
