"""Reads the kube-dns Service, and the Deployments and disruption budgets behind it."""

from collections.abc import Mapping

import msgspec

from api.kind import SERVICE, Kind
from api.meta import Identity, Json, Model, Object, show_key
from api.selector import LabelSelector
from manager.kube.client import Client
from manager.kube.listing import snapshot
from manager.kube.watch import Watch
from netsteward.install.kube_dns import KEY, NAMESPACE, KubeDns
from netsteward.tools.shared import output
from netsteward.tools.shared.objects import DEPLOYMENT

BUDGET = Kind("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets")


class Service(Object):
    spec: Json = msgspec.field(default_factory=dict)


class _DeploymentSpec(Model):
    template: Json
    replicas: int = 1


class Deployment(Object):
    spec: _DeploymentSpec

    @property
    def pod_labels(self) -> dict[str, str]:
        labels: dict[str, str] = self.spec.template["metadata"].get("labels", {})
        return labels

    def is_selected_by(self, selector: Json | None) -> bool:
        """Whether a Service with this selector sends traffic to the pods."""
        return selector.items() <= self.pod_labels.items() if selector else False


class _BudgetSpec(Model):
    selector: LabelSelector | None = None
    min_available: int | str = 0


class Budget(Model):
    metadata: Identity
    spec: _BudgetSpec

    def covers(self, pod_labels: Mapping[str, str]) -> bool:
        return self.spec.selector is not None and self.spec.selector.matches(pod_labels)


async def read_kube_dns(client: Client) -> tuple[Service, KubeDns]:
    """Ends the command if there is no such Service that our pods could serve."""
    try:
        if (service := await _service(client)) is None:
            raise ValueError("it does not exist")
        return service, KubeDns.of(service.spec)
    except ValueError as error:
        output.fail(f"cannot take over the Service {show_key(KEY)}: {error}")


async def dns_deployments(client: Client) -> list[Deployment]:
    """Those whose pods kube-dns selects."""
    service = await _service(client)
    if service is None or not (selector := service.spec.get("selector")):
        return []
    return [each for each in await deployments(client) if each.is_selected_by(selector)]


async def deployments(client: Client) -> list[Deployment]:
    return list((await snapshot(client, Watch(DEPLOYMENT, Deployment, NAMESPACE))).all())


async def budgets(client: Client, namespace: str = NAMESPACE) -> list[Budget]:
    return list((await snapshot(client, Watch(BUDGET, Budget, namespace))).all())


async def _service(client: Client) -> Service | None:
    return (await snapshot(client, Watch(SERVICE, Service, *KEY))).get(KEY)
