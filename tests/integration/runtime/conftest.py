import pytest

from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.limits import Limits
from tests.support.proxy import Proxy


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster.plane) as running:
        yield running


@pytest.fixture
def limits():
    return Limits()


@pytest.fixture
async def client(cluster, proxy, tmp_path, limits):
    """The product's client, as the administrator, through the proxy."""
    plane = cluster.plane
    kubeconfig = plane.write_kubeconfig(tmp_path / "config", {"token": plane.token}, proxy.server)
    async with Connection(str(kubeconfig), limits=limits) as connection:
        yield Client(connection)
