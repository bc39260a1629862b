"""ServiceImports and their slices, read so that they look like Services and theirs."""

import msgspec

from api.kind import ENDPOINT_SLICE, Kind
from controllers.dns.watches import PodSlice, Service, ServiceSpec, SliceLabels, SliceMeta
from manager.kube.watch import Watch

SERVICE_IMPORT = Kind("multicluster.x-k8s.io", "v1alpha1", "ServiceImport", "serviceimports")
_IMPORT_NAME = "multicluster.kubernetes.io/service-name"


class _Spec(ServiceSpec):
    cluster_ips: tuple[str, ...] = msgspec.field(default=(), name="ips")


class ServiceImport(Service):
    spec: _Spec = msgspec.field(default_factory=_Spec)

    @property
    def is_headless(self) -> bool:
        return self.spec.type == "Headless"


class _Labels(SliceLabels):
    service: str = msgspec.field(default="", name=_IMPORT_NAME)
    cluster: str = msgspec.field(default="", name="multicluster.kubernetes.io/source-cluster")


class _Meta(SliceMeta):
    labels: _Labels = msgspec.field(default_factory=_Labels)


class ImportedSlice(PodSlice):
    metadata: _Meta

    @property
    def cluster(self) -> str:
        return self.metadata.labels.cluster


IMPORTS = Watch(SERVICE_IMPORT, ServiceImport, optional=True, foreign=True)
IMPORTED_SLICES = Watch(ENDPOINT_SLICE, ImportedSlice, labels=_IMPORT_NAME)
