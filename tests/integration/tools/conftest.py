import pytest

from netsteward.tools.check.faults import RESOURCES


@pytest.fixture(scope="module")
def crds(cluster):
    cluster.install_crds(resource.definition() for resource in RESOURCES.values())


@pytest.fixture
def connection(cluster):
    return f"--kubeconfig={cluster.plane.kubeconfig}"
